#!/bin/bash
# SPDX-License-Identifier: MIT
# What being sampled costs a program. Nearly all of it is the kernel's interrupt, whoever records.
. tests/bench/bench.sh

readonly flags=(-e cpu-clock -F 4000 -g -o out.data --)

# work_under SIDE [RECORDER...]
work_under() {
	measure "$@" "$TOOLS/fixed_work" 0 300
	note "$1" work_ms "$(tail -n 1 stdout)"
	(($# == 1)) || note "$1" rate $(($(count_samples out.data) * 1000 / $(tail -n 1 stdout | cut -d . -f 1)))
	rm -f out.data
}

for _ in $(runs 9); do
	work_under perfring "$PERFRING" record "${flags[@]}"
	work_under lean_perf "${lean_perf[@]}" "${flags[@]}"
	work_under not_sampled
done

same_work rate 10 perfring lean_perf
compare "A program's time for fixed work, sampled at 4000 Hz with -g, ms" work_ms \
	perfring lean_perf:1 not_sampled
