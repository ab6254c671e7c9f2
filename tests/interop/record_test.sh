#!/bin/bash
# SPDX-License-Identifier: MIT
# Stock perf finds in our recordings what the workloads are known to do.
. tests/support/test.sh
. tests/support/judge.sh

record() {
	need_perf_events
	"$PERFRING" record -o out.data "$@"
}

report_finds_callers() {
	ask_perf report "$1" --stdio --no-children --no-inline --sort sym -g folded,0,caller,count
	assert_contains stdout '^[0-9]+ .*main;outer;heavy$'
	assert_contains stdout '^[0-9]+ .*main;outer;light$'
}

perf_finds_the_split_and_the_callers() {
	record -g --writer "$1" -- "$PROGRAMS/split"
	for_each_perf report_finds_split out.data
	for_each_perf report_finds_callers out.data
	for_each_perf script_finds_callers out.data
}

# The workload's own output must not get into the stream.
reads_a_live_pipe() {
	"$PERFRING" record -g --writer "$1" -o - -- "$PROGRAMS/split" 240 | tee piped.data |
		report_finds_split -
	script_finds_callers - < <(cat piped.data)
}

perf_reads_a_pipe() {
	need_perf_events
	for_each_perf reads_a_live_pipe "$1"
}

has_each_fault_once() {
	ask_perf script out.data -F tid,addr
	awk 'NR == FNR { touched[$1, $2]; next } ($1, $2) in touched { print $1, $2 }' \
		touched stdout | sort >recorded
	sort touched | diff - recorded >difference || fail "faults are missing or doubled" difference
}

# All of them fit in one ring, so none is lost however late the recorder runs.
every_fault_is_recorded_once() {
	record -e page-faults -c 1 -d --writer "$1" -- "$PROGRAMS/faults" 500 >touched
	assert_equal "$(cut -d ' ' -f 1 touched | sort | uniq -c | awk '{ print $1 }' | xargs)" \
		"500 500 500" "the number of pages that each task touched"
	for_each_perf has_each_fault_once
}

# record_four_threads FLAG FUNCTION attaches to the thread that runs FUNCTION, until it ends.
record_four_threads() {
	local program recorder

	need_perf_events
	"$PROGRAMS/four_threads" >threads &
	program=$!
	wait_until has_lines threads 4
	"$PERFRING" record -o out.data "$1" "$(awk -v name="$2" '$2 == name { print $1 }' threads)" &
	recorder=$!
	wait_until test -s out.data
	cut -d ' ' -f 1 threads | xargs "$PROGRAMS/await" work 50
	kill "$program"
	wait "$recorder"
}

attaching_to_a_process_names_all_its_threads() {
	record_four_threads -p north
	for_each_perf names_threads out.data threads
}

attaching_to_a_thread_samples_it_alone() {
	record_four_threads -t south
	grep south threads >wanted
	for_each_perf names_threads out.data wanted
}

dumps_are_trimmed() {
	ask_perf script out.data -D
	sed -n 's/.*ustack: size \([0-9]*\),.*/\1/p' stdout >sizes
	assert_between "$(wc -l <sizes)" 100 100000 "the number of stack copies"
	assert_between "$(stat -c %s out.data)" 1 \
		"$(awk '{ sum += $1 + 1024 } END { print sum + 65536 }' sizes)" "the file's size"
}

# With no environment, the stack is far smaller than the dump that is asked for.
# A ring holds the whole run, unless ulimit -l shrinks it.
stack_copies_are_trimmed_and_perf_unwinds_them() {
	local may_lose_samples=yes

	record --call-graph dwarf,32768 -F 499 -m 8M -- env -i "$PROGRAMS/split"
	for_each_perf dumps_are_trimmed
	assert_between "$(($(stat -c %s out.data) / $(wc -l <sizes)))" 200 20000 "the bytes a sample"
	for_each_perf script_finds_callers out.data
}

names_kernel_functions() {
	ask_perf script out.data -F ip,sym,dso
	grep -F '([kernel.kallsyms])' stdout >kernel || fail "no sample is the kernel's" stdout
	assert_lacks kernel '\[unknown\]'
	# The busiest address lies in the function that kallsyms puts just before it.
	read -r _ address name _ < <(sort kernel | uniq -c | sort -rn)
	awk -v address="$address" '$2 ~ /^[tTwW]$/ && $1 "" <= address "" && $1 "" >= start "" {
		names = ($1 "" == start "" ? names " " : " ") $3 " "
		start = $1
	} END { print names }' /proc/kallsyms >expected
	grep -qF " $name " expected || fail "perf calls $address $name" expected
}

kernel_samples_get_names() {
	record -- dd if=/dev/urandom of=/dev/null bs=64k count=1000 2>summary
	! grep -E 'kernel time is missing|kernel functions will have no names' summary ||
		skip "this user may not sample the kernel, or see its addresses"
	for_each_perf names_kernel_functions
}

for writer in uring write; do
	run_case perf_finds_the_split_and_the_callers $writer
	run_case perf_reads_a_pipe $writer
	run_case every_fault_is_recorded_once $writer
done
run_case attaching_to_a_process_names_all_its_threads
run_case attaching_to_a_thread_samples_it_alone
run_case stack_copies_are_trimmed_and_perf_unwinds_them
run_case kernel_samples_get_names
