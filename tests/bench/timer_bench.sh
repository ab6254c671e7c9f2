#!/bin/bash
# SPDX-License-Identifier: MIT
# What a timer's sample with its stack costs beyond the signal's delivery, beside gperftools.
. tests/bench/bench.sh

# Each side works for the same CPU time. Under 64 frames, the stack is larger than a stack copy.
for depth in 16 64; do
	for _ in $(runs 5); do
		for side in perfring gperftools; do
			CPUPROFILE_FREQUENCY=199 "$TOOLS/signal_cost" "$side" "$depth" "$side.out" \
				>stdout 2>stderr || die "$side failed: $(<stderr)"
			read -r _ handler others <stdout
			note "$side" "handler$depth" "$handler"
			note "$side" "all$depth" $((handler + others))
		done
	done
	compare "CPU time of a timer's sample under $depth frames, in the handler, ns" \
		"handler$depth" perfring gperftools:0.5
	compare "The same with all other threads' work, ns" "all$depth" perfring gperftools
done
