#!/bin/bash
# SPDX-License-Identifier: MIT
# The longest step in each mode, in the stepping thread's CPU time. The bound is 1000 microseconds.
. tests/bench/bench.sh

readonly modes=(plain copies unwind rotation flight compress emitter late+unwind
	late+copies+compress late+emitter+rotation)

for _ in $(runs 5); do
	for mode in "${modes[@]}"; do
		"$PROGRAMS/sdk_steps" "$mode" out.data 1200 >stdout
		read -r us _ <stdout
		note "$mode" step_us "$us"
		rm -f out.data*
	done
done
note bound step_us 1000
for mode in "${modes[@]}"; do
	compare "The longest step, µs of CPU: $mode" step_us "$mode" bound:1
done
