#!/bin/bash
# SPDX-License-Identifier: MIT
# The highest rate of page faults, each a sample with its stack, that a ring of 64 KiB carries with
# no loss. Rates rise by half until one loses, or the program can fault no faster.
. tests/bench/bench.sh

readonly seconds=0.2

# climb SIDE RECORDER...
climb() {
	local rate carried=0 start

	for ((rate = 50000; rate < 3000000; rate = rate * 3 / 2)); do
		"${@:2}" -e page-faults:u -c 1 -g -m 64K -o out.data -- \
			"$TOOLS/steady_faults" "$rate" $seconds faults 2>stderr || die "$1 failed: $(<stderr)"
		# The count has faults that are not sampled: those of the exec and of the kernel. Drops
		# at the very end leave no record of loss, so both are looked at.
		(($(count_samples out.data) + 100 >= $(<faults))) || break
		[[ $("$PERF" report -i out.data --stats 2>/dev/null) != *" LOST events:"* ]] || break
		start=$("$PERF" script -i out.data -F time -G 2>/dev/null | sed -n '1p;$p' | tr -d ': ' | xargs)
		carried=$(awk -v faults="$(<faults)" '{ printf "%d", faults / ($2 - $1) }' <<<"$start")
		((carried * 5 / 4 > rate)) || break
	done
	((carried > 0)) || die "$1 lost samples at the lowest rate; is the machine busy?"
	note "$1" rate $((carried / 1000))
	note "$1" interval_ns $((1000000000 / carried))
	rm -f out.data*
}

for _ in $(runs 3); do
	climb perfring "$PERFRING" record
	climb lean_perf "${lean_perf[@]}"
done

compare "The highest rate with no loss at 64 KiB a CPU, thousands a second" rate perfring lean_perf
compare "The same as the time between samples, ns" interval_ns perfring lean_perf:1
