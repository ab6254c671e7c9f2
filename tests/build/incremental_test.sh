#!/bin/bash
# SPDX-License-Identifier: MIT
# A build makes what a change calls for, no more, and writes only under O.
. tests/support/build.sh

optimization=-O0

# Builds a copy of the tree at its smallest with a recorder, which has an archive and examples.
start_built() {
	copy_tree
	build minimal_defconfig
	build
}

list_files() {
	find "$@" -printf '%p %T@ %s\n' | sort
}

nothing_is_written_outside_o() {
	copy_tree 'a tree with spaces'
	mkdir tmp home
	list_files "$tree" home >before
	HOME=$PWD/home TMPDIR=$PWD/tmp build minimal_defconfig all savedefconfig
	[[ -x out/examples/minimal ]] || fail "the example was not built"
	build distclean
	list_files "$tree" home | diff before -
	assert_equal "$(find out tmp -mindepth 1)" '' "what is left"
}

only_what_changed_is_built_again() {
	start_built
	expect_status 0 build
	assert_empty stdout
	expect_status 0 build olddefconfig all
	assert_lacks stdout ' (CC|AR|LD) '

	touch "$tree/examples/minimal.c"
	expect_status 0 build
	assert_equal "$(xargs <stdout)" "CC examples/minimal.c LD $PWD/out/examples/minimal"

	touch "$tree/sdk/include/perfring/recorder.h"
	expect_status 0 build
	assert_contains stdout 'CC +sdk/src/recorder/'
	assert_contains stdout 'CC +examples/minimal.c'
	assert_lacks stdout 'CC +examples/ring_only.c'

	expect_status 0 build LDFLAGS=-static
	assert_lacks stdout ' CC '
	readelf -l out/examples/minimal >segments
	assert_lacks segments INTERP

	rm "$tree/sdk/include/perfring/ring.h"
	expect_status 2 build
	assert_contains stderr 'ring.h: No such file'
}

options_and_flags_reach_every_object() {
	start_built
	nm -u out/libperfring.a >before
	assert_contains before ' io_uring_'
	set_option IO_URING n
	build
	nm -u out/libperfring.a >after
	assert_lacks after ' io_uring_'

	build CFLAGS="-O0 -frecord-gcc-switches -DQUOTED='a b'"
	assert_equal "$(readelf -SW out/libperfring.a | grep -c GCC.command.line)" \
		"$(ar t out/libperfring.a | wc -l)" "the number of objects with the new flag"
}

a_moved_tree_still_builds() {
	copy_tree
	build allnoconfig
	set_option EXAMPLES y
	build
	mv tree moved
	tree=$PWD/moved
	build
	assert_equal "$(readlink out/include/perfring/arch)" "$tree/arch"
}

clean_removes_nothing_that_we_did_not_make() {
	copy_tree
	mkdir -p other/include
	for out in . sdk; do
		expect_status 2 build clean
		assert_contains stderr 'holds sources'
	done
	out=$PWD/other build distclean
	ls -d tree/examples tree/sdk/include other/include
}

run_case nothing_is_written_outside_o
run_case only_what_changed_is_built_again
run_case options_and_flags_reach_every_object
run_case a_moved_tree_still_builds
run_case clean_removes_nothing_that_we_did_not_make
