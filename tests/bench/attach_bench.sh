#!/bin/bash
# SPDX-License-Identifier: MIT
# What a recorder itself costs while it samples one busy thread. Each keeps its default ring size.
. tests/bench/bench.sh

readonly seconds=2 rate=4000

"$PROGRAMS/split" 3600000 >/dev/null &
pid=$!
flags=(-e cpu-clock -F "$rate" -g -p "$pid" -o out.data)

# attach SIDE COMMAND...
attach() {
	local samples

	measure "$@"
	if [[ $1 == bare_loop ]]; then samples=$(<stdout); else samples=$(count_samples out.data); fi
	note "$1" samples "$samples"
	note "$1" wakeup_rate "$(awk -v seconds=$seconds 'END { print $1 / seconds }' "$1.wakeups")"
	rm out.data
}

# "static" is perfring linked so, and "like perf" has perf's ring size, plain writes and no syncs.
# perf has no flag for a duration, so its figures hold those of a sleep: about 1 ms of CPU.
for _ in $(runs 5); do
	attach perfring "$PERFRING" record "${flags[@]}" --duration $seconds
	attach lean_perf "${lean_perf[@]}" "${flags[@]}" -- sleep $seconds
	attach default_perf "${default_perf[@]}" "${flags[@]}" -- sleep $seconds
	measure perfring_at_once "$PERFRING" record "${flags[@]}" --duration 0.01
	measure perf_at_once "${lean_perf[@]}" "${flags[@]}" -- sleep 0.01
	rm out.data*
	attach static "$TOOLS/static_perfring" record "${flags[@]}" --duration $seconds
	attach like_perf "$PERFRING" record "${flags[@]}" --duration $seconds -m 512K \
		--checkpoint off --writer write
	measure only_libc true
	attach bare_loop "$TOOLS/bare_recorder" "$pid" $rate $seconds out.data
done

same_work samples 10 perfring lean_perf default_perf bare_loop static like_perf
compare "Recorder's own CPU, attached for $seconds s at $rate Hz with -g, ms" cpu_ms \
	perfring lean_perf:0.1 default_perf bare_loop
compare "Of that, start and finish: the same for 0.01 s, ms" cpu_ms perfring_at_once perf_at_once
compare "Its peak resident memory, KiB" peak_kib perfring lean_perf:0.125 default_perf \
	static only_libc
compare "Its wake-ups a second, start and finish included" wakeup_rate \
	perfring lean_perf:1 default_perf like_perf
compare "Its samples" samples perfring lean_perf default_perf bare_loop
