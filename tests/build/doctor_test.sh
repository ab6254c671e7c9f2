#!/bin/bash
# SPDX-License-Identifier: MIT
# The doctor's verdict on callchains follows the flags that it is built with.
. tests/support/build.sh
. tests/support/doctor.sh

has_a_verdict() {
	out/perfring doctor --json >json
	jq -e '.checks[] | select(.name == "callchains") | .tried' json
}

# callchains_with FLAG REGEX, in the smallest build that has the verb.
callchains_with() {
	need_tool jq
	[[ $(uname -m) == x86_64 || $(uname -m) == aarch64 ]] || skip_optional "other flags apply here"
	build minimal_defconfig
	set_option DOCTOR y
	set_option TOOL y
	set_option IO_URING n
	build CFLAGS="-Werror -g0 $1" "$PWD/out/perfring"
	out/perfring doctor >said || skip "$(grep -A 1 '^NO' said)"
	wait_until has_a_verdict
	assert_check json callchains "$2"
	assert_check json io_uring '^true: not tried: .*CONFIG_PERFRING_IO_URING'
}

run_case callchains_with -fno-omit-frame-pointer '^true: they are whole'
run_case callchains_with -fomit-frame-pointer '^false: .* -fno-omit-frame-pointer'
