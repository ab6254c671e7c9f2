#!/bin/bash
# SPDX-License-Identifier: MIT
# No false frame while an exception lands, or while longjmp() or a context switch loads registers.
. tests/support/test.sh
. tests/support/unwind_jumps.sh

# jumps LINKING WAY WHOLE_PERCENT. What runs is stripped, as on a board.
jumps() {
	local flags=()

	need_perf_events
	[[ $1 == shared ]] || flags=(-static)
	if [[ ! -e $SHARED/$1 ]]; then
		mkdir "$SHARED/$1"
		build_jumps g++ "$SHARED/$1/jumps" "${flags[@]}"
	fi
	strip -o jumps "$SHARED/$1/jumps"
	"$PERFRING" record -q -e cpu-clock:u -F 10000 --call-graph unwind -- ./jumps "$2" 200
	has_only_true_calls perf.data "$3" --symfs "$SHARED/$1" --symfs /
}

for way in "${jump_ways[@]}"; do
	run_case jumps static "$way" 60
done
run_case jumps shared throw 90
run_case jumps shared swapcontext 60
