#!/bin/bash
# SPDX-License-Identifier: MIT
# spin tries every interleaving of the emitter's two protocols, and finds each bug that is put in.
. tests/support/test.sh

# verify MODEL MACRO=VALUE... leaves the verdict in the file stdout.
verify() {
	need_tool spin gcc
	local macros=("${@:2}")

	spin -a "${macros[@]/#/-D}" "$TOP/tests/model/$1.pml"
	gcc -w -DSAFETY -DNOFAIR -o pan pan.c
	expect_status 0 ./pan -w22
}

the_protocol_holds() {
	verify "$@" FAULT=0 STOPS=1
	assert_contains stdout 'errors: 0$'
	assert_lacks stdout 'too small|not completed'
}

a_bug_is_found() {
	verify "$@" STOPS=0
	assert_contains stdout 'assertion violated'
}

run_case the_protocol_holds emitter WRITERS=2
run_case a_bug_is_found emitter FAULT=5 # a commit shows records that others have not committed
run_case the_protocol_holds thread_rings WRITERS=2
run_case a_bug_is_found thread_rings FAULT=4 # the reader frees the ring of a writer that lives
if [[ ${LONG:-} == 1 ]]; then
	run_case the_protocol_holds emitter WRITERS=3
	run_case a_bug_is_found emitter FAULT=1 # no check for room
	run_case a_bug_is_found emitter FAULT=2 # a plain store reserves
	run_case a_bug_is_found emitter FAULT=3 # a stale position makes the ring seem full
	run_case a_bug_is_found emitter FAULT=4 # a record's end stays behind the ring's
	run_case a_bug_is_found emitter FAULT=6 # a late commit moves the head back
	run_case the_protocol_holds thread_rings WRITERS=3 RECORDS=1
	run_case a_bug_is_found thread_rings FAULT=1 # a plain store takes a ring
	run_case a_bug_is_found thread_rings FAULT=2 # no check for room
	run_case a_bug_is_found thread_rings FAULT=3 # the head moves before the record is whole
fi
