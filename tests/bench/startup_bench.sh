#!/bin/bash
# SPDX-License-Identifier: MIT
# The cost of starting and finishing. `true` is too short to be sure of a sample, so the work that
# is compared is its exec and its exit, which each file must hold.
. tests/bench/bench.sh

# record_true SIDE COMMAND...
record_true() {
	measure "$@" -e cpu-clock -F 4000 -o out.data -- true
	"$PERF" script -i out.data --show-task-events -F comm,tid >records
	note "$1" records "$(grep -cE 'PERF_RECORD_(COMM exec: true|EXIT)' records)"
	rm out.data
}

for _ in $(runs 11); do
	record_true perfring "$PERFRING" record
	record_true lean_perf "${lean_perf[@]}"
	record_true default_perf "${default_perf[@]}"
done

same_work records 0 perfring lean_perf default_perf
compare "Wall time to record true, ms" wall_ms perfring lean_perf:0.1 default_perf
