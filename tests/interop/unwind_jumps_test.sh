#!/bin/bash
# SPDX-License-Identifier: MIT
# No false frame while an exception lands, or while longjmp() or a context switch loads registers.
. tests/support/test.sh
. tests/support/unwind_jumps.sh

for way in "${jump_ways[@]}"; do
	run_case jumps_here g++ static "$way" 60
done
run_case jumps_here g++ shared throw 80
run_case jumps_here g++ shared swapcontext 60
