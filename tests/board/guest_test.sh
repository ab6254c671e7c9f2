#!/bin/bash
# SPDX-License-Identifier: MIT
. tests/support/guest.sh

a_guest_runs_our_programs_and_returns_files_output_and_status() {
	echo sent >in
	expect_status 7 in_guest <<-'END'
		tr a-z A-Z <in >out
		nproc
		su user -c "$PROGRAMS/can_sample" >&2 || sysctl -q -w kernel.perf_event_paranoid=2
		su user -c "$PROGRAMS/can_sample"
		exit 7
	END
	assert_equal "$(<out)" SENT
	assert_equal "$(<stdout)" 2 "the number of CPUs"
	assert_contains stderr 'sudo sysctl kernel.perf_event_paranoid=2$'
}

run_case a_guest_runs_our_programs_and_returns_files_output_and_status
