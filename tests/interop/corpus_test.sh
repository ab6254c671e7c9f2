#!/bin/bash
# SPDX-License-Identifier: MIT
# Public recordings give the figures that an independent walk of their records found.
. tests/support/test.sh
. tests/support/judge.sh
. tests/support/read.sh

# from HOW FILE VERB...
from() {
	case $1 in
	file) "$PERFRING" "${@:3}" -i "$2" ;;
	stdin) "$PERFRING" "${@:3}" -i - <"$2" ;;
	pipe) "$PERFRING" "${@:3}" -i - < <(cat "$2") ;;
	esac
}

matches_the_manifest() {
	local path=$PERFRING_CORPUS/$1 arch samples records period how

	need_tool jq
	IFS=$'\t' read -r arch samples records period < <(awk -F '\t' -v OFS='\t' -v file="$1" \
		'$1 == file { print $6, $10, $11, $12 }' "$PERFRING_CORPUS/MANIFEST.tsv")
	for how in file stdin pipe; do
		expect_status 0 from "$how" "$path" info --json
		assert_equal "$(jq -r '"\(.samples) \(.period) \(.arch // "not in header")",
			"\([.events[].samples] | add) \([.events[].period] | add)",
			(.records | to_entries | map("\(.key)=\(.value)") | join(" "))' stdout)" \
			"$samples $period $arch"$'\n'"$samples $period"$'\n'"$records" "info from $how"
		expect_status 0 from "$how" "$path" script --json
		mv stdout "$how.json"
	done
	cmp file.json stdin.json
	cmp file.json pipe.json
	assert_equal "$(jq -rs 'map(select(.type == "SAMPLE")) |
		"\(length) \(map(.period) | add // 0) \(map(.time) | . == sort)"' file.json)" \
		"$samples $period true" "script's samples, period and order"

	expect_status 0 "$PERFRING" info -i "$path"
	assert_contains stdout "^Samples +$samples\$"
	expect_status 0 "$PERFRING" script -i "$path"
	assert_equal "$(count_lines stdout PERF_RECORD_)" \
		"$(grep -vc '^{"type":"SAMPLE"' file.json)" "the number of other records"
	expect_status 0 "$EXAMPLES/read_file" "$path"
	assert_contains stdout "^$samples samples"
}

# agrees_with_perf FILE FLAG...
agrees_with_perf() {
	need_corpus
	need_perf
	perf=perf prints_as_perf "$PERFRING_CORPUS/$1" "${@:2}"
}

# perf's later releases add more to each branch than from, to, three flags and cycles.
has_perfs_branches() {
	local path

	need_corpus
	need_perf
	need_tool jq
	path=$PERFRING_CORPUS/perf_data_converter/perf.data.$1
	perf script -i "$path" -F brstack | xargs -n 999 | tr ' ' '\n' | cut -d / -f 1-6 >theirs
	"$PERFRING" script -i "$path" -F brstack | xargs -n 999 | tr ' ' '\n' | cut -d / -f 1-6 >ours
	same_lines ours theirs
	cut -d / -f 1,2,6 theirs >their_numbers
	"$PERFRING" script -i "$path" --json |
		jq -r '.branches[]? | "\(.from)/\(.to)/\(.cycles)"' >ours
	same_lines ours their_numbers
}

# tells FILE FILTER ANSWER
tells() {
	need_corpus
	assert_equal "$(fact "$PERFRING_CORPUS/$1" "$2")" "$3"
}

a_32_bit_task_has_its_own_registers() {
	need_corpus
	need_tool jq
	"$PERFRING" script --json -i "$PERFRING_CORPUS/simpleperf/perf_with_arm_regs.data" >records
	assert_equal "$(jq -r '.regs // empty | keys_unsorted | join(" ")' records)" \
		"r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 fp ip sp lr pc"
}

# reads_a_board FOLDER ARCH BYTE_ORDER SAMPLES PC_NAME
reads_a_board() {
	local board form perf

	need_corpus
	need_perf
	board=$PERFRING_CORPUS/boards/$1
	for form in fp pipe; do
		assert_equal "$(fact "$board/$form.data" \
			'"\(.arch) \(.byte_order) \(.samples) \(.complete)"')" "$2 $3 $4 true"
	done

	"$PERFRING" script --json -i "$board/dwarf.data" >records
	assert_equal "$(jq -rs --arg pc "$5" 'map(select(.type == "SAMPLE")) |
		"\(length) \(map(select(.mode == "user") | .regs[$pc] == .ip) | unique)"' records)" \
		"170 [true]" "the number of samples, and whether $5 is their ip,"

	perf=${PERFS##* }
	"$perf" evlist -i "$board/fp.data" || skip_optional "$perf is too old to judge that board"
	prints_as_perf "$board/fp.data" -G --ns -F comm,pid,tid,time,period,event,ip
	has_perfs_callchains "$board/fp.data"
}

if [[ -n ${PERFRING_CORPUS:-} ]]; then
	while read -r -u 3 file; do
		run_case matches_the_manifest "$file"
	done 3< <(tail -n +2 "$PERFRING_CORPUS/MANIFEST.tsv" | cut -f 1)
fi

quipper=perf_data_converter/perf.data
run_case agrees_with_perf $quipper.i686-3.4 --ns -F comm,pid,tid,cpu,time,period,event,ip
run_case agrees_with_perf $quipper.armv7-3.4 -F pid,tid,time,period,event,ip
run_case agrees_with_perf $quipper.weight_struct -F comm,tid,event,addr,weight,ip
run_case agrees_with_perf $quipper.ctx_switch_namespaces-4.14 -F tid,time --show-switch-events
run_case agrees_with_perf LinuxTracepoints/pipe.data -F comm,tid,cpu,time,event,trace
run_case has_perfs_branches branch-4.14
run_case has_perfs_branches branch_stack_hw_index
run_case has_perfs_branches branch_stack_spec
run_case tells $quipper.lost_samples-4.4 .lost 2
run_case tells $quipper.piped.header_feautres_group_desc-6.8 '[.events[].group] | @text' '[0,0]'
run_case a_32_bit_task_has_its_own_registers
run_case reads_a_board arm-thumb armv7l little 428 pc
run_case reads_a_board arm64 aarch64 little 428 pc
run_case reads_a_board riscv64 riscv64 little 428 pc
run_case reads_a_board s390x s390x big 427 pc
