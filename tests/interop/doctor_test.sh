#!/bin/bash
# SPDX-License-Identifier: MIT
. tests/support/test.sh
. tests/support/doctor.sh

has_the_documented_shape() {
	need_perf_events
	need_tool jq
	expect_status 0 "$PERFRING" doctor --json
	assert_empty stderr
	jq -e '.can_record and (.checks | length == 14 and all(.name != "" and .detail != "" and
		(.ok | type) == "boolean" and .ok == (.fix == "")))' stdout
	expect_status 0 "$PERFRING" doctor
	assert_contains stdout '^ok +permission '
	assert_contains stdout '^This user can record here'
	expect_status 1 "$PERFRING" doctor now
	assert_contains stderr 'now: No such file'
}

# The argument is an errno's number, or "kill".
a_filter_alone_is_blamed() {
	local others='paranoid|security module|CONFIG_|CAP_'

	need_tool jq
	expect_status 1 "$PROGRAMS/filtered" perf "$1" "$PERFRING" doctor --json
	assert_equal "$(jq .can_record stdout) $(failed_checks stdout)" 'false permission'
	assert_check stdout permission 'seccomp filter.* allow.*seccomp profile'
	assert_lacks stdout "$others"

	expect_status 1 "$PROGRAMS/filtered" perf "$1" "$PERFRING" record -- true
	assert_contains stderr 'seccomp filter.* allow.*seccomp profile'
	assert_lacks stderr "$others"
	assert_absent perf.data

	expect_status 1 "$PROGRAMS/filtered" perf "$1" "$PERFRING" stat -- true
	assert_contains stderr 'seccomp filter'
}

filtered_io_uring_is_no_obstacle() {
	need_perf_events
	need_tool jq
	expect_status 0 "$PERFRING" doctor --json
	[[ $(failed_checks stdout) != *io_uring* ]] || skip_optional "io_uring is off here"
	expect_status 0 "$PROGRAMS/filtered" io_uring "$1" "$PERFRING" doctor --json
	assert_check stdout io_uring '^false: .*seccomp'
	expect_status 0 "$PROGRAMS/filtered" io_uring "$1" "$PERFRING" record -- true
	assert_contains stderr 'plain writes'
}

run_case has_the_documented_shape
for answer in 1 13 38 kill; do
	run_case a_filter_alone_is_blamed "$answer"
	run_case filtered_io_uring_is_no_obstacle "$answer"
done
