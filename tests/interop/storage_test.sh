#!/bin/bash
# SPDX-License-Identifier: MIT
# Checkpoints, size limits and compression, through the command.
. tests/support/test.sh
. tests/support/judge.sh
. tests/support/faulter.sh

every_fault=("${each_fault[@]}" -d)
# However few of its faults a slow recorder gets, it goes on until a limit ends the recording.
endless=("$PROGRAMS/faulter" touch 4000000000)

# holds_samples FILE LEAST: each perf reads as many as we do, with no warning.
holds_samples() {
	local ours

	ask_perf script "$1" -F tid -G --no-inline
	ours=$("$PERFRING" script -i "$1" -F tid 2>/dev/null | grep -c '[0-9]')
	assert_between "$ours" "$2" 1e9 "the number of samples"
	assert_equal "$(count_lines stdout '[0-9]')" "$ours" "the number of samples that perf reads"
}

# perf_sees_samples FILE LEAST
perf_sees_samples() {
	(($(perf script -i "$1" -F tid 2>/dev/null | wc -l) >= $2))
}

nothing_is_written_while_nothing_happens() {
	local before

	need_perf
	steer "$PROGRAMS/faulter" touch 1 wait wait touch 100 wait
	proceed
	attach -d --checkpoint 0.02 "$@"
	proceed
	wait_until perf_sees_samples out.data 100
	before=$(stat -c '%s %y' out.data)
	await_ticks "$recorder" 15
	assert_equal "$(stat -c '%s %y' out.data)" "$before" "the size and the date"
	detach
}

# The default has made one by then, though its recorder started later.
a_long_interval_puts_checkpoints_off() {
	need_perf
	steer "$PROGRAMS/faulter" wait touch 100 wait
	attach --checkpoint 3600
	"$PERFRING" record "${every_fault[@]}" -o usual.data -p "$steered" &
	wait_until test -s usual.data
	proceed
	wait_until perf_sees_samples usual.data 100
	! perf_sees_samples out.data 1 || fail "there is a checkpoint"
	let_it_end
	wait
	for_each_perf holds_samples out.data 100
}

max_size_is_never_exceeded() {
	local size may_lose_samples=yes

	need_perf_events
	for size in 12001 20000 70007; do
		expect_status 0 "$PERFRING" record "${every_fault[@]}" --checkpoint 0.01 "$@" \
			--max-size "${size}B" -o out.data -- "${endless[@]}"
		assert_between "$(stat -c %s out.data)" $((size - 1500)) "$size" "the size"
	done
	for_each_perf holds_samples out.data 500
}

a_file_size_limit_leaves_a_whole_file() {
	local may_lose_samples=yes

	need_perf_events
	expect_status 1 prlimit --fsize=61440 \
		"$PERFRING" record "${every_fault[@]}" "$@" -o out.data -- "${endless[@]}"
	assert_contains stderr 'too large|size limit'
	for_each_perf holds_samples out.data 300
	expect_status 0 "$PERFRING" script -i out.data
	assert_lacks stderr 'ends early'
}

has_every_fault() {
	ask_perf script "$1" -F tid,addr -G --no-inline
	awk '{ print $1, $2 }' stdout | sort -u >recorded
	assert_equal "$(sort made | comm -23 - recorded | wc -l)" 0 "the number of missing faults"
	assert_equal "$(wc -l <made)" "$2" "the number of faults"
}

perf_reads_each_level() {
	need_perf_events
	"$PERFRING" record "${every_fault[@]}" -m 2M --compression-level="$1" -o out.data -- \
		"$PROGRAMS/faults" 2000 >made
	for_each_perf has_every_fault out.data 6000
	assert_between "$(stat -c %s out.data)" 8192 $((6000 * 24)) "the size"
}

perf_reads_a_compressed_pipe() {
	need_perf_events
	# shellcheck disable=SC2016 # The inner shell expands it.
	"$PERFRING" record "${every_fault[@]}" -m 2M -z -o - -- \
		sh -c '"$0" 2000 >made' "$PROGRAMS/faults" | cat >out.data
	for_each_perf has_every_fault out.data 6000
}

has_whole_stack_copies() {
	ask_perf script "$1" -D
	assert_equal "$(count_lines stdout 'ustack: size 6[0-9]{4},')" "$2" "the number of stack copies"
	holds_samples "$1" "$2"
}

# Each copy is noise, so that it outgrows a compressed record. All of them fit in one ring.
perf_reads_compressed_stack_copies() {
	steer "$PROGRAMS/faulter" deep 1 wait wait deep 12 wait
	proceed
	attach -m 1M -z --call-graph dwarf,65528
	proceed
	detach
	assert_between "$(stat -c %s out.data)" $((12 * 60000)) 1e9 "the size"
	for_each_perf has_whole_stack_copies out.data 12
}

run_case nothing_is_written_while_nothing_happens
run_case nothing_is_written_while_nothing_happens -z --writer write
run_case a_long_interval_puts_checkpoints_off
run_case max_size_is_never_exceeded
run_case max_size_is_never_exceeded -z
run_case a_file_size_limit_leaves_a_whole_file
run_case a_file_size_limit_leaves_a_whole_file -z --writer write
run_case perf_reads_each_level 1
run_case perf_reads_each_level 7
run_case perf_reads_each_level 22
run_case perf_reads_a_compressed_pipe
run_case perf_reads_compressed_stack_copies
