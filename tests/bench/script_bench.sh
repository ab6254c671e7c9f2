#!/bin/bash
# SPDX-License-Identifier: MIT
# Printing samples. The recordings are one real second with call stacks, repeated to each size.
top=$PWD
. tests/bench/bench.sh

readonly fields=comm,pid,tid,time,period,event,ip

# print_with SIDE COMMAND... notes the lines too.
print_with() {
	measure "$@" script -i in.data -F "$fields" "${flags[@]}"
	note "$1" lines "$(wc -l <stdout)"
}

# against_perf TITLE [FLAG...]
against_perf() {
	local flags=("${@:2}")

	rm -f perfring.* perf.*
	for _ in $(runs 5); do
		print_with perfring "$PERFRING"
		print_with perf "$PERF"
	done
	same_work lines 0 perfring perf
	compare "Wall time to print $samples samples $1, ms" wall_ms perfring perf:0.333
}

# at_size MB: the text goes through a pipe, for it is larger than the recording.
at_size() {
	samples=$("$TOOLS/lengthen" second.data in.data "$1")
	for _ in $(runs 3); do
		# shellcheck disable=SC2016 # For the inner shell.
		measure "$1_MB" bash -c 'exec "$0" script -i in.data > >(grep -c cpu-clock >count)' "$PERFRING"
		until [[ -s count ]]; do sleep 0.01; done
		[[ $(<count) == "$samples" ]] || die "script printed $(<count) of $samples samples"
		rm count
		note "$1_MB" ms_per_mb "$(awk -v mb="$1" '$1 == "wall_ms" { print $2 / mb }' usage)"
	done
}

# Samples lie on both sides of the hole, and the features behind it.
past_4_gib() {
	local printed

	select_arch x86_32
	printf '\nA static x86_32 build, on a file of 4.4 GB\n'
	if [[ $(uname -m) != x86_64 ]] || ! command -v "$triplet-gcc" >/dev/null; then
		echo "  skipped: it needs an x86-64 machine, and ci/bootstrap x86_32_defconfig"
		return
	fi
	make -s -C "$top" O="$BUILD/x86_32" x86_32_defconfig >/dev/null
	make -s -C "$top" O="$BUILD/x86_32" CROSS_COMPILE="$triplet-" LDFLAGS=-static -j"$(nproc)" "$BUILD/x86_32/perfring"
	samples=$("$TOOLS/lengthen" second.data in.data 10 4400)
	"$BUILD/x86_32/perfring" script -i in.data --json >narrow 2>stderr
	printed=$(grep -c '^{"type":"SAMPLE"' narrow)
	[[ $printed == "$samples" && $(<stderr) != *warning* ]] || die "it read $printed of $samples samples: $(<stderr)"
	# Only a 64-bit program has the 64-bit vDSO to take names from.
	"$PERFRING" script -i in.data --json 2>/dev/null | grep -vF '[vdso]' | cmp - <(grep -vF '[vdso]' narrow)
	echo "  read all $samples samples, and printed what the 64-bit build prints"
}

"$PERFRING" record -q -g -F 4000 -o second.data -- "$PROGRAMS/split" 1000 >/dev/null

samples=$("$TOOLS/lengthen" second.data in.data 50)
against_perf "a line each" -G
against_perf "with their call stacks"

at_size 100
at_size 1000
compare "Wall time of script for each MB of recording, ms" ms_per_mb 1000_MB 100_MB:1.2
note limit peak_kib 31250
compare "Peak memory of script, anonymous and mapped, KiB" peak_kib 1000_MB 100_MB:1.1 limit:1

past_4_gib
