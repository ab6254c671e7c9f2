#!/bin/bash
# SPDX-License-Identifier: MIT
# A reader that lacks a feature says which option brings it.
. tests/support/build.sh

optimization=-O0

a_build_without_zstd_names_the_option() {
	build allnoconfig
	set_option READER y
	set_option EXAMPLES y
	set_option ZSTD n
	build "$PWD/out/examples/read_file"

	# A little-endian pipe: an attr of zeros, and one compressed record.
	{
		printf 'PERFILE2\x10\0\0\0\0\0\0\0\x40\0\0\0\0\0\x48\0'
		head -c 64 /dev/zero
		printf '\x51\0\0\0\0\0\x10\0\x28\xb5\x2f\xfd\0\x48\0\0'
	} >compressed.data
	if out/examples/read_file compressed.data >said 2>&1; then
		echo "it succeeded" >said
	fi
	assert_contains said CONFIG_PERFRING_ZSTD
}

run_case a_build_without_zstd_names_the_option
