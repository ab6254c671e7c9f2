#!/bin/bash
# SPDX-License-Identifier: MIT
# A real BPF program fills a real map, on one CPU while the other reads.
. tests/support/guest.sh
. tests/support/judge.sh

perf_flags=(--kallsyms kallsyms)

perf_shows_them_among_samples() {
	ask_perf script timeline.data --ns -F trace:time,event,trace -F sw:time,event
	assert_equal "$(sed -n 's/.*bpf:packet: *number=//p' stdout | xargs)" \
		"$(seq 399 | awk '$1 % 4' | xargs)" "the list of packets"
	sort -c -s -n stdout
	sed -n '/number=1$/,/number=399$/p' stdout >between
	assert_contains between cpu-clock
}

# The second run's records are large, and take the positions past 2^32: by less than a ring, as
# 32-bit kernels without commit 6ff5b56a50c5 reserve nothing after that.
all_records_arrive() {
	use_board "$1"
	[[ $1 == arm_on_arm64 || $1 == x86_64 || ${LONG:-} == 1 ]] || skip_optional "LONG=1 runs the other boards"
	expect_status 0 in_guest <<-'END'
		"$PROGRAMS/sdk_bpf_ring" 2000 301 >small
		"$PROGRAMS/sdk_bpf_ring" 2152 2000001 >large
		head /proc/kallsyms >kallsyms
		mount -t bpf bpf /sys/fs/bpf
		"$PROGRAMS/sdk_bpf_ring" 400 16 /sys/fs/bpf/ring &
		until [ -e /sys/fs/bpf/ring ]; do kill -0 $!; done
		"$EXAMPLES/bpf_timeline" /sys/fs/bpf/ring timeline.data 300
	END
	assert_equal "$(<small)" "$2 1500 500 0" "bits, arrived, discarded, damaged"
	assert_equal "$(<large)" "$2 1614 538 0" "bits, arrived, discarded, damaged"
	for_each_perf perf_shows_them_among_samples
}

run_case all_records_arrive arm_on_arm64 32
run_case all_records_arrive x86_64 64
run_case all_records_arrive arm64 64
run_case all_records_arrive arm 32
run_case all_records_arrive x86_32 32
