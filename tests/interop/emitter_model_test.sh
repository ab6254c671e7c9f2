#!/bin/bash
# SPDX-License-Identifier: MIT
# spin tries every interleaving of the emitter's protocol, and finds each bug that is put into it.
. tests/support/test.sh

# verify MACRO=VALUE... leaves the verdict in the file stdout.
verify() {
	need_tool spin gcc
	spin -a "${@/#/-D}" "$TOP/tests/model/emitter.pml"
	gcc -w -DSAFETY -DNOFAIR -o pan pan.c
	expect_status 0 ./pan -w22
}

the_protocol_holds() {
	verify FAULT=0 STOPS=1 "$@"
	assert_contains stdout 'errors: 0$'
	assert_lacks stdout 'too small|not completed'
}

a_bug_is_found() {
	verify STOPS=0 "$@"
	assert_contains stdout 'assertion violated'
}

run_case the_protocol_holds WRITERS=2
run_case a_bug_is_found FAULT=5 # a commit shows records that others have not committed
if [[ ${LONG:-} == 1 ]]; then
	run_case the_protocol_holds WRITERS=3
	run_case a_bug_is_found FAULT=1 # no check for room
	run_case a_bug_is_found FAULT=2 # a plain store reserves
	run_case a_bug_is_found FAULT=3 # a stale position makes the ring seem full
	run_case a_bug_is_found FAULT=4 # a record's end stays behind the ring's
	run_case a_bug_is_found FAULT=6 # a late commit moves the head back
fi
