#!/bin/bash
# SPDX-License-Identifier: MIT
# The flight recorder under a stream of short processes, with a dump after each of ten rounds.
# It takes seconds at full speed, or with LONG=1 ten minutes at a tenth of a core.
. tests/bench/bench.sh

readonly rounds=10
if [[ ${LONG:-} ]]; then round_ms=60000 pause=0.04; else round_ms=800 pause=0; fi

# This is the recorder's command. It prints the processes so far and the recorder's resident KiB.
churn() {
	local round end processes=0

	for ((round = 1; round <= $1; round++)); do
		for ((end = ${EPOCHREALTIME/./} + $2 * 1000; ${EPOCHREALTIME/./} < end; )); do
			"$TOOLS/brief"
			sleep "$3"
			((processes += 2))
		done
		echo "$processes $(awk '/^Rss:/ { print $2 }' /proc/$PPID/smaps_rollup)"
		((round == $1)) || kill -USR2 $PPID
	done
}

# named_percent FILE, by stock perf. A process that the file does not know keeps its parent's name
# and maps, so its samples fall in no image.
named_percent() {
	"$PERF" script -i "$1" -F comm,ip,sym,dso 2>/dev/null | awk '
		$1 !~ /^:/ && $NF != "([unknown])" { named++ }
		$1 == "brief" && $3 != "[unknown]" && $NF ~ /\/brief\)$/ { functions++ }
		END { if (!functions || named < 0.99 * NR) exit 1; print 100 * named / NR }' ||
		die "perf cannot name the short processes in $1"
}

export -f churn
"$PERFRING" record --overwrite -e cpu-clock:u -o out.data -- \
	bash -c 'churn "$@"' churn $rounds $round_ms $pause >progress 2>stderr ||
	die "perfring failed: $(<stderr)"

dumps=(out.data.* out.data)
((${#dumps[@]} == rounds)) || die "$rounds dumps were asked for, and there are ${#dumps[@]}"
round=0
while read -r processes kib; do
	if ((round < rounds / 2)); then side=first_half; else side=second_half; fi
	percent=$(named_percent "${dumps[round]}")
	round=$((round + 1))
	note $side named "$percent"
	note $side kib "$kib"
	total=$processes
done <progress

seconds=$((rounds * round_ms / 1000))
compare "Flight recorder's resident memory, over $total processes in $seconds s, KiB" \
	kib second_half first_half:1.05
compare "Samples that perf names in each dump, %" named second_half first_half
