#!/bin/bash
# SPDX-License-Identifier: MIT
# Stock perf prints a program's own records by name, in time order among its samples.
. tests/support/test.sh
. tests/support/judge.sh
. tests/support/own_records.sh

the_example_is_one_timeline() {
	need_perf_events
	expect_status 0 "$EXAMPLES/app_records" out.data
	assert_empty stderr
	for_each_perf prints_the_examples_frames out.data
	for_each_perf ask_perf report out.data --stdio
}

# runs_undisturbed MODE is false only where the program asks for another try.
runs_undisturbed() {
	status=0
	rm -f out.data*
	"$PROGRAMS/sdk_own_records" "$1" out.data >stdout || status=$?
	((status != 75))
}

# record MODE [VERDICT]
record() {
	need_perf_events
	wait_until runs_undisturbed "$1"
	assert_equal "$status" 0 "the status"
	assert_equal "$(<stdout)" "${2:-0 lost, sound}"
}

every_type_is_printed() {
	record limits
	for_each_perf prints_the_limits out.data
}

# Leaves the file steps, with the name, the function and the number of each, from all the files.
list_steps() {
	local file

	for file in out.data*; do
		ask_perf script "$file" -G --ns "${timeline_fields[@]}"
		assert_in_time_order
		cat stdout
	done >all
	awk '$3 == "test:step:" { print $1, $6, $4 }' all >steps
}

# has_each_step NAME
has_each_step() {
	list_steps
	assert_equal "$(<steps)" "$(seq -f "$1 take_step number=%g" 0 399)" "the list of steps"
}

has_samples_and_each_step() {
	has_each_step sdk_own_records
	assert_between "$(count_lines all 'cpu-clock.* take_step$')" 10 1000 "the number of samples"
}

each_record_is_there() {
	record "$1"
	[[ $1 != rotated ]] || assert_between "$(find . -name 'out.data*' | wc -l)" 2 1000 "the number of files"
	for_each_perf has_samples_and_each_step
}

has_the_crowd() {
	ask_perf script out.data --ns -F comm,time,event
	assert_in_time_order
	assert_equal "$(count_lines stdout test:step)" 40000 "the number of records"
}

threads_stay_in_time_order() {
	record "$1"
	for_each_perf has_the_crowd
}

a_process_that_is_not_sampled_has_its_names() {
	record other_process
	for_each_perf has_each_step other_process
}

ends_at_the_trigger() {
	list_steps
	assert_equal "$(head -n 301 steps | cut -d = -f 2)" "$(seq 0 300)" "the list of steps"
	# The trigger's time is rounded up to a millisecond, which is two steps.
	assert_between "$(wc -l <steps)" 301 304 "the number of steps"
}

a_late_dump_ends_at_its_trigger() {
	record flight
	for_each_perf ends_at_the_trigger
}

counts_the_stranded() {
	"$perf" script -i out.data --show-lost-events -F event >stdout 2>stderr
	assert_equal "$(count_lines stdout test:step)" 100 "the number of steps"
	assert_contains stdout 'PERF_RECORD_LOST lost 300$'
}

a_dead_writer_is_counted() {
	record dead '300 lost, damaged'
	for_each_perf counts_the_stranded
}

run_case the_example_is_one_timeline
run_case every_type_is_printed
for mode in plain pipe compressed rotated unwound switches events paused paused_merged; do
	run_case each_record_is_there $mode
done
run_case threads_stay_in_time_order crowd
run_case threads_stay_in_time_order crowd_merged
run_case threads_stay_in_time_order crowd_shared
run_case a_process_that_is_not_sampled_has_its_names
run_case a_late_dump_ends_at_its_trigger
run_case a_dead_writer_is_counted
