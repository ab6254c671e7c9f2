#!/bin/bash
# SPDX-License-Identifier: MIT
# Tasks that end before their first period does. short_tasks spends 80% in those, and 20% in main.
. tests/support/test.sh

# percent FILE SYMBOL [FLAG...]
percent() {
	need_tool jq
	"$PERFRING" report --json --sort symbol -i "$1" "${@:3}" |
		jq --arg name "$2" '[.events[].rows[] | select(.symbol == $name).percent] | add // 0'
}

# Its period of 2 ms is never reached by a request.
record_at_a_chosen_rate() {
	need_perf_events
	data=$SHARED/chosen.data
	[[ -e $data ]] ||
		"$PERFRING" record -q -g -F 500 -o "$data" "$PROGRAMS/short_tasks" 500 600
}

a_chosen_rate_stays_and_the_row_has_the_rest() {
	record_at_a_chosen_rate
	assert_between "$(percent "$data" '[unsampled]')" 60 92
	assert_between "$(percent "$data" housekeeping)" 5 25
	assert_equal "$("$PERFRING" script -i "$data" -G -F period | sort -u | xargs)" 2000000
}

every_output_has_it() {
	record_at_a_chosen_rate
	expect_status 0 "$PERFRING" report -i "$data" -g --children --sort comm,dso,symbol
	assert_contains stdout '^ +[6-9][0-9]\.[0-9]+% .* 0( +\[unsampled\]){3}$'
	expect_status 0 "$PERFRING" top -i "$data"
	assert_contains stdout '^ *[6-9][0-9]\.[0-9] .*\[unsampled\]'
	expect_status 0 "$PERFRING" convert --to folded -i "$data"
	assert_between "$(awk '{ all += $NF } /;\[unsampled\] / { part += $NF }
		END { print 100 * part / all }' stdout)" 60 92
	expect_status 0 "$PERFRING" convert --to svg -i "$data"
	assert_contains stdout '\[unsampled\]'
	expect_status 0 "$PERFRING" convert --to pprof -i "$data" -o profile.gz
	zcat profile.gz >profile
	assert_contains profile '\[unsampled\]'
}

# Its last table is drawn after the recorder has gone.
live_top_has_the_row() {
	need_perf_events
	# shellcheck disable=SC2016 # For that shell.
	expect_status 0 "$PERFRING" top -F 20 -- sh -c 'for _ in $(seq 60); do env true; done'
	assert_contains stdout '\[unsampled\]'
}

a_filter_for_the_long_thread_leaves_it_out() {
	local pid

	record_at_a_chosen_rate
	pid=$("$PERFRING" script -i "$data" -G -F pid | sort -u | xargs)
	assert_between "$(percent "$data" '[unsampled]' --tid "$pid")" 0 5
	assert_between "$(percent "$data" '[unsampled]' --pid "$pid")" 60 92
}

perf_reads_the_same_samples() {
	record_at_a_chosen_rate
	need_perf
	for perf in $PERFS; do
		expect_status 0 "$perf" script -i "$data" -G -F tid
		assert_equal "$(wc -l <stdout)" "$("$PERFRING" script -i "$data" -G -F tid | wc -l)"
		expect_status 0 "$perf" report -i "$data" --stdio
		assert_lacks stderr 'out of order|unknown|failed'
	done
}

the_default_rate_follows_the_tasks() {
	need_perf_events
	"$PERFRING" record -q -o default.data "$PROGRAMS/short_tasks" 1500 600
	assert_between "$(percent default.data request)" 35 85
	assert_between "$(percent default.data housekeeping)" 5 25
}

a_dump_has_it() {
	need_perf_events
	"$PERFRING" record -q --window 60 -F 500 -o dump.data "$PROGRAMS/short_tasks" 300 600
	assert_between "$(percent dump.data* '[unsampled]')" 60 92
}

long_threads_give_no_row() {
	need_perf_events
	"$PERFRING" record -q -o long.data "$PROGRAMS/four_threads" 20 >/dev/null
	assert_equal "$(percent long.data '[unsampled]')" 0
}

run_case a_chosen_rate_stays_and_the_row_has_the_rest
run_case every_output_has_it
run_case a_filter_for_the_long_thread_leaves_it_out
run_case perf_reads_the_same_samples
run_case the_default_rate_follows_the_tasks
run_case a_dump_has_it
run_case long_threads_give_no_row
run_case live_top_has_the_row
