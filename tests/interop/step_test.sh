#!/bin/bash
# SPDX-License-Identifier: MIT
# With io_uring a step never waits. A status of N + 3 from sdk_steps means that one made system call N.
. tests/support/test.sh
. tests/support/judge.sh

stacks_in_the_library_are_whole() {
	local file all

	for file in out.data*; do
		ask_perf script "$file" -F ip,sym,dso --no-inline
		cat stdout
	done >listing
	awk -v RS= -F '\n' '$1 ~ /libm\.so/ { print / main \(/ ? "whole" : "cut" }' listing >stacks
	all=$(wc -l <stacks)
	assert_between "$all" 5 100000 "the number of samples in the library"
	assert_equal "$(count_lines stacks whole)" "$all" "the number of whole stacks"
}

no_step_touches_a_file() {
	need_perf_events
	! grep -q __asan_init "$PROGRAMS/sdk_steps" || skip_optional "a sanitizer makes its own calls"
	"$PERFRING" record --writer uring -o probe true || skip_optional "io_uring is refused"
	expect_status 0 "$PROGRAMS/sdk_steps" "$1" out.data 120 10
	case $1 in
	*rotation* | *flight*) assert_between "$(compgen -G 'out.data.*' | wc -l)" 2 3 "the files" ;;
	esac
	[[ $1 != *unwind* ]] || for_each_perf stacks_in_the_library_are_whole
}

for mode in plain unwind rotation flight compress emitter flight+unwind+emitter \
	rotation+copies+compress; do
	run_case no_step_touches_a_file $mode
done
