#!/bin/bash
# SPDX-License-Identifier: MIT
# record -k, judged by perf and by the machine's own clocks.
. tests/support/test.sh
. tests/support/judge.sh

record() {
	need_perf_events
	"$PERFRING" record -q -e page-faults:u -c 1 "$@"
}

inject_names_the_code() {
	expect_status 0 "$perf" inject --jit -i perf.data -o "$perf.jit"
	ask_perf script "$perf.jit" -F ip,sym
	assert_equal "$(count_lines stdout ' jit_touch$')" 100 "the number of samples in jit_touch"
}

perf_injects_jit_code() {
	record -k mono -- "$PROGRAMS/jitdump"
	for_each_perf inject_names_the_code
}

# each_spelling_gives NUMBER SPELLING...
each_spelling_gives() {
	local spelling

	need_perf
	for spelling; do
		record --clockid "$spelling" -- true
		perf evlist -v >attr
		assert_contains attr 'use_clockid: 1'
		assert_equal "$(sed -E 's/.* clockid: ([0-9]+).*/\1/; t; c0' attr)" "$1" "$spelling"
	done
}

# lies_between FILE FIELD START END, in seconds of the wall clock.
lies_between() {
	local time

	TZ=UTC ask_perf script "$1" -F "time,$2"
	for time in "$(head -n 1 stdout)" "$(tail -n 1 stdout)"; do
		[[ $2 == time ]] || time=$(date -u -d "${time:0:19}" +%s)
		assert_between "${time//[ :]/}" "$3" $(($4 + 1)) "a sample's time"
	done
}

perf_tells_the_time_of_day() {
	local start=$EPOCHSECONDS

	record "$@" -- true
	for_each_perf lies_between "$(echo perf.data*)" tod "$start" "$(date +%s)"
}

# The recorder adds a record of its own, to say when the last waits ended.
the_end_is_on_the_chosen_clock() {
	local start=$EPOCHSECONDS

	record -k realtime --switch-events -- true
	for_each_perf lies_between perf.data time "$start" "$(date +%s)"
	ask_perf script perf.data -F time --show-task-events
	assert_between "$(awk '/COMM: swapper/ { print int($1) }' stdout)" "$start" \
		$(($(date +%s) + 1)) "the end"
}

unfit_clocks_are_refused() {
	local clock

	for clock in 2 -1 '' monotonous CLOCK_1; do
		expect_status 2 "$PERFRING" record -k "$clock" touch ran
		assert_contains stderr "^perfring: -k takes monotonic.*not '$clock'"
	done
	need_perf_events
	for clock in realtime tai; do
		expect_status 2 "$PERFRING" record -k $clock --window 1 touch ran
		assert_contains stderr 'change of the date'
	done
	assert_absent ran
}

run_case perf_injects_jit_code
run_case each_spelling_gives 1 monotonic CLOCK_MONOTONIC
run_case each_spelling_gives 4 monotonic_raw raw
run_case each_spelling_gives 7 boottime boot
run_case each_spelling_gives 0 Realtime real
run_case each_spelling_gives 11 tai
run_case perf_tells_the_time_of_day -k raw
run_case perf_tells_the_time_of_day -k boot --overwrite
run_case the_end_is_on_the_chosen_clock
run_case unfit_clocks_are_refused
