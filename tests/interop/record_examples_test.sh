#!/bin/bash
# SPDX-License-Identifier: MIT
# The examples run, and stock perf reads their files.
. tests/support/test.sh
. tests/support/judge.sh

# finds_hot_function FUNCTION SAMPLES
finds_hot_function() {
	ask_perf script out.data -G -F ip,sym
	assert_equal "$(wc -l <stdout)" "$2" "the number of samples"
	assert_between "$(count_lines stdout " $1\$")" $(($2 / 2 + 1)) "$2" "the samples in $1"
	ask_perf report out.data --stdio
}

an_example_profiles_itself() {
	need_perf_events
	expect_status 0 "$EXAMPLES/$1" out.data
	assert_empty stderr
	for_each_perf finds_hot_function "$2" "$(awk 'NR == 1 { print $1 }' stdout)"
}

the_ring_only_example_counts_samples() {
	need_perf_events
	expect_status 0 "$EXAMPLES/ring_only"
	assert_between "$(sed 's/ samples$//' stdout)" 100 1000 "the samples of 250 ms at 1 kHz"
}

run_case an_example_profiles_itself minimal work
run_case an_example_profiles_itself event_loop handle_frame
run_case the_ring_only_example_counts_samples
