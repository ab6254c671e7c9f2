#!/bin/bash
# SPDX-License-Identifier: MIT
# Recording each page fault into a pipe whose reader stalls for 500 ms at a time. The workload stays
# on one CPU, and each side has 512 KiB in which that CPU's records can wait.
. tests/bench/bench.sh

readonly rate=50000 seconds=2
cpu=$(awk -F '[-,\t]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
workload=(taskset -c "$cpu" "$TOOLS/steady_faults" "$rate" "$seconds" faults)

# behind_stalls SIDE COMMAND... What is lost is what is missing: perf does not tell of its last drops.
behind_stalls() {
	"${@:2}" "${workload[@]}" 2>stderr | "$TOOLS/stalling_cat" >out.data ||
		die "$1 failed: $(<stderr)"
	samples=$(count_samples - <out.data)
	note "$1" faults "$(<faults)"
	note "$1" lost $(($(<faults) - samples))
}

told_lost() {
	"$PERF" script -i - -F tid --show-lost-events <out.data 2>/dev/null |
		awk '/PERF_RECORD_LOST/ { lost += $NF } END { print lost + 0 }'
}

for _ in $(runs 1); do
	for side in io_uring plain_writes; do
		behind_stalls $side "$TOOLS/timed_steps" $side
		note $side step_ms "$(<stderr)"
		note accounted faults $((samples + $(told_lost)))
	done
	behind_stalls lean_perf "${lean_perf[@]}" -e page-faults:u -c 1 -m 512K -o - --
done

same_work faults 1 io_uring plain_writes lean_perf accounted
compare "Samples lost of $((rate * seconds)), behind stalls of 500 ms" lost \
	io_uring plain_writes lean_perf
compare "The longest step, ms" step_ms io_uring plain_writes
