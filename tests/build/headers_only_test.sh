#!/bin/bash
# SPDX-License-Identifier: MIT
# The installed headers stand without the archive, and the rest of them without liburing.
. tests/support/build.sh

optimization=-O0
include=$SHARED/prefix/include
strict=(-Wall -Wextra -Werror -I"$include")

install_headers() {
	[[ ! -d $include ]] || return 0
	build minimal_defconfig
	build install PREFIX="$SHARED/prefix"
	rm -r "${SHARED:?}/prefix/lib"
}

# At -O0 nothing is inlined away, so any call into the archive would show.
the_example_links_liburing_alone() {
	need_tool "$1"
	install_headers
	"$@" "${strict[@]}" -o example "$TOP/examples/headers_only.c" -luring
	need_perf
	./example out.data 2>stderr || skip "$(<stderr)"
	perf report -i out.data --stdio --sort symbol -q >rows
	assert_contains rows '(9[0-9]|100)\.[0-9]+%.*work'
}

the_main_header_needs_no_liburing() {
	install_headers
	echo '#include <perfring/perfring.h>' | cc "${strict[@]}" -M -xc - >headers
	assert_contains headers fd_sink.h
	assert_lacks headers liburing
}

run_case the_example_links_liburing_alone cc
run_case the_example_links_liburing_alone g++ -xc++ -std=c++17
run_case the_main_header_needs_no_liburing
