#!/bin/bash
# SPDX-License-Identifier: MIT
# The example that links no archive. Stock perf and our own report name its functions.
. tests/support/test.sh
. tests/support/judge.sh

names_work() {
	ask_perf script out.data -F comm,ip,sym
	assert_between "$(count_lines stdout '^ *headers_only .* work$')" 500 5000 \
		"the samples of a second at 1 kHz in work"
	ask_perf report out.data --stdio --header
	assert_contains stdout "^# arch : $(uname -m)\$"
}

it_samples_itself() {
	need_perf_events
	[[ -e $EXAMPLES/headers_only ]] || skip_optional "io_uring is off"
	"$EXAMPLES/headers_only" out.data 2>stderr || {
		assert_contains stderr 'io_uring: (Operation not permitted|Function not implemented)'
		skip_optional "$(<stderr)"
	}
	for_each_perf names_work
	expect_status 0 "$PERFRING" report -i out.data
	assert_contains stdout '(9[0-9]|100)\.[0-9]+%.* work$'
}

run_case it_samples_itself
