#!/bin/bash
# SPDX-License-Identifier: MIT
# A program with no build id really runs, and then another build takes its place.
. tests/support/test.sh

# build FILE [FLAG...]: `first` and `second` have one size, so only their code tells them apart.
build() {
	cat >source.c <<-'END'
		#include <time.h>
		#ifndef CPU_US
		#define CPU_US 20000
		#endif
		volatile unsigned sink;
		#define LOOP(name, step) static __attribute__((noinline)) void name(void) \
			{ for (int i = 0; i < 300000; i++) sink += step; }
		#ifdef GROWN
		LOOP(wrong, i * 77)
		#endif
		#ifdef SWAPPED
		LOOP(wrong, 3) LOOP(hot, 2)
		#else
		LOOP(hot, 2) LOOP(cold, 3)
		#endif
		int main(void) { while (clock() < CPU_US) hot(); }
	END
	mkdir -p "$(dirname "$1")"
	gcc -g -O1 -fno-toplevel-reorder -Wl,--build-id=none -o "$1" source.c "${@:2}"
}

record() {
	need_perf_events
	"$PERFRING" record -q -e cpu-clock:u -F 4000 "$@"
}

names_hot() {
	expect_status 0 "$PERFRING" report --sort symbol "$@"
	assert_contains stdout ' hot$'
}

names_hot_for_sure() {
	names_hot "$@"
	assert_lacks stderr 'unverified|refused'
}

# refuses CAUSE [FLAG...]
refuses() {
	expect_status 0 "$PERFRING" report --sort symbol "${@:2}"
	assert_lacks stdout ' (hot|wrong)$'
	assert_contains stderr "$1"
}

refuses_other_builds() {
	local change

	build right
	cp right app
	record ./app
	"$PERFRING" convert --to perf -o converted.data
	for change in -DGROWN -DSWAPPED -Dhot=wrong; do
		build "root$PWD/app" "$change"
		cp "root$PWD/app" app
		refuses 'fingerprint differs'
		refuses 'fingerprint differs' --symfs root -i converted.data
	done
	mv right app
	names_hot_for_sure
}

# What sstrip leaves: no sections, and no zeros at the end.
sstrip() {
	perl -0777 -i -pe 'my ($end, $table, $count) = (0, unpack("x32 Q x16 S", $_));
		for my $i (0 .. $count - 1) {
			my ($offset, $size) = unpack("x8 Q x16 Q", substr($_, $table + 56 * $i));
			$end = $offset + $size if $offset + $size > $end;
		}
		substr($_, 40, 8) = "\0" x 8; substr($_, 60, 4) = "\0" x 4;
		$_ = substr($_, 0, $end); s/\0+\z//' "$1"
}

# knows_the_unstripped_file STRIPPER [FLAG...]
knows_the_unstripped_file() {
	[[ $(getconf LONG_BIT) == 64 ]] || skip_optional "this is no 64-bit machine"
	build "whole$PWD/app" "${@:2}"
	cp "whole$PWD/app" app
	$1 app
	record ./app
	names_hot_for_sure --symfs whole

	mkdir -p "debug$PWD/.debug"
	objcopy --only-keep-debug "whole$PWD/app" "debug$PWD/.debug/app"
	names_hot --symfs debug
	assert_contains stderr '.debug/app is unverified'
	build "newer$PWD/app" -DGROWN "${@:2}"
	objcopy --only-keep-debug "newer$PWD/app" "debug$PWD/.debug/app"
	refuses 'fingerprint differs' --symfs debug
}

refuses_the_debug_file_of_a_refused_build() {
	build app
	strip app
	record ./app
	build "root$PWD/app" -DSWAPPED
	objcopy --only-keep-debug "root$PWD/app" "root$PWD/app.debug"
	refuses 'no code to tell' --symfs root
}

gives_no_frames_from_another_build() {
	build app
	record --call-graph dwarf ./app
	expect_status 0 "$PERFRING" script
	assert_contains stdout 'libc_start_main'
	build app -DSWAPPED
	expect_status 0 "$PERFRING" convert --to folded
	assert_lacks stdout 'libc_start_main.*\[app\]|wrong'
}

# The recorder is stopped until the program has ended and been overwritten.
copes_with_a_change_before_the_recorder_looks() {
	build app
	build new -DSWAPPED
	# shellcheck disable=SC2016 # For the inner shell.
	record sh -c 'kill -STOP $PPID; ./app; cp new app; kill -CONT $PPID'
	refuses 'overwritten before'
	# shellcheck disable=SC2016
	record sh -c 'kill -STOP $PPID; cp new app; ./app; kill -CONT $PPID'
	names_hot_for_sure
}

# Each file after the first starts with the maps of the process table.
survives_rotation() {
	local last

	build app -DCPU_US=200000
	record -g -o out.data --switch-output=16K ./app
	last=$(find . -name 'out.data.*' | sort | tail -n 1)
	assert_between "$(find . -name 'out.data.*' | wc -l)" 2 100 "the number of files"
	names_hot_for_sure -i "$last"
	build app -DCPU_US=200000 -DSWAPPED
	refuses 'fingerprint differs' -i "$last"
}

judges_perfs_recordings_by_date() {
	need_perf_events
	need_perf
	build app
	perf record -q -N -e cpu-clock:u ./app
	names_hot
	assert_contains stderr '/app is unverified'
	build new -DSWAPPED
	cp new app
	touch -d '1 minute ago' perf.data
	refuses 'modified after the recording'
}

run_case refuses_other_builds
run_case knows_the_unstripped_file strip
run_case knows_the_unstripped_file 'strip -g' -Wl,-z,noseparate-code
run_case knows_the_unstripped_file sstrip -static -Wl,-z,noseparate-code
run_case refuses_the_debug_file_of_a_refused_build
run_case gives_no_frames_from_another_build
run_case copes_with_a_change_before_the_recorder_looks
run_case survives_rotation
run_case judges_perfs_recordings_by_date
