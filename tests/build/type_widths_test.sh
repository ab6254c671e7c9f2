#!/bin/bash
# SPDX-License-Identifier: MIT
# A 32-bit program chooses the widths of time_t and off_t, and need not choose as the archive did.
. tests/support/build.sh

no_public_header_has_a_type_of_either_width() {
	cat "$TOP"/sdk/include/perfring/*.h "$TOP"/arch/*.h "$TOP"/arch/*/*.h | sed 's/^\s*#//' |
		gcc -w -fpreprocessed -E -P -x c - >code
	# perfring_linux_stamp() is inline, and this local of its own never reaches the archive.
	sed -i '/^ *struct timespec now;$/d' code
	assert_contains code 'struct perfring_recorder_options'
	assert_lacks code '\b(time|suseconds|off|ino|blkcnt|fsblkcnt|rlim|fpos)_t\b'
	assert_lacks code '\bstruct (timespec|timeval|itimerspec|stat|statvfs|rusage|rlimit|dirent)\b'
}

run_case no_public_header_has_a_type_of_either_width
