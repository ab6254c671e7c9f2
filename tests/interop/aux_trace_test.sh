#!/bin/bash
# SPDX-License-Identifier: MIT
# A simulated PMU's bytes, as perf dumps them.
. tests/support/test.sh
. tests/support/judge.sh

# A line for each piece, and then for each of its bytes and their padding. See support/fake_aux.h.
expected_dump() {
	local cpu offset size padded

	while read -r cpu offset size; do
		padded=$(((size + 7) / 8 * 8))
		printf 'size: %#x offset: %#x ref: 0 idx: %d tid: -1 cpu: %d\n' \
			"$padded" "$offset" "$cpu" "$cpu"
		awk -v offset="$offset" -v size="$size" -v padded="$padded" 'BEGIN {
			for (i = 0; i < padded; i++)
				printf "%02x\n", i < size ? (offset + i) % 2 ^ 32 % 251 + 1 : 0
		}'
	done <pieces
}

dumps_every_byte() {
	if [[ $1 == pipe ]]; then
		ask_perf report - -D < <(cat aux.data)
	else
		ask_perf report aux.data -D
	fi
	assert_contains stdout PERF_RECORD_AUXTRACE_INFO
	awk 'sub(/.*PERF_RECORD_AUXTRACE /, "") { $1 = $1; print }
		/Intel BTS data/ { in_trace = 1; next }
		!/^\./ { in_trace = 0 }
		in_trace { for (i = 3; i < 27 && $i ~ /^[0-9a-f][0-9a-f]$/; i++) print $i }' stdout >dumped
	cmp expected dumped || fail "perf dumps other bytes" dumped expected
}

perf_finds_the_trace() {
	"$PROGRAMS/sdk_aux_trace" "$1" >aux.data 2>pieces
	assert_equal "$(wc -l <pieces)" 8 "the number of pieces"
	expected_dump >expected
	for_each_perf dumps_every_byte "$1"
	expect_status 0 "$PERFRING" info -i aux.data
}

run_case perf_finds_the_trace file
run_case perf_finds_the_trace pipe
run_case perf_finds_the_trace checkpoints
run_case perf_finds_the_trace unclosed
