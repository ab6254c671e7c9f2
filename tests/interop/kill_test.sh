#!/bin/bash
# SPDX-License-Identifier: MIT
# A recorder is killed at a random moment.
. tests/support/test.sh
. tests/support/survivors.sh

kills_lose_nothing_that_was_safe() {
	local trials=6 trial safe covered=0

	need_perf_events
	need_perf
	[[ ${LONG:-} != 1 ]] || trials=200
	"$PROGRAMS/sdk_numbered_faults" earlier 1 10
	for ((trial = 0; trial < trials; trial++)); do
		echo "trial $trial:$(words_for "$trial")"
		rm -rf run log && mkdir run && cp earlier run/data
		# shellcheck disable=SC2046 # Several words.
		"$PROGRAMS/sdk_numbered_faults" run/data 2 30000 $(words_for "$trial") >log &
		# Some kills come before the first checkpoint.
		wait_until grep -qs "$( ((trial % 7 == 5)) && echo started || echo safe)" log
		sleep "$(printf 0.%03d $((RANDOM % (trial % 7 == 5 ? 40 : 250))))"
		kill -KILL $!
		expect_status 137 wait $!
		judge_survivors run 2 log
		((safe == 0 || ++covered))
	done
	assert_between "$covered" $((trials * 5 / 6)) "$trials" "the number of kills behind a checkpoint"
}

run_case kills_lose_nothing_that_was_safe
