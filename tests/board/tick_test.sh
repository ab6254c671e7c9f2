#!/bin/bash
# SPDX-License-Identifier: MIT
# With highres=off, the clock events can sample only on the kernel's tick, 250 times a second here.
. tests/support/guest.sh
. tests/support/judge.sh

# Each recording leaves NAME.data, NAME.log, and in NAME.stat the time that the kernel counted.
record_in_guest() {
	in_guest --slow-icount --append highres=off <<-'END'
		record() {
			name=$1 work=$2 && shift 2
			"$PERFRING" record -o "$name.data" "$@" -- \
				"$PERFRING" stat -e task-clock -o "$name.stat" -- sh -c "$work" \
				>/dev/null 2>"$name.log"
		}
		long="$PROGRAMS/split 120"
		bursts="$PROGRAMS/bursts 1200"
		short='i=0; while [ $((i += 1)) -le 60 ]; do /bin/true; done'

		record default "$long"
		record period "$long" -c 100000
		record task_clock "$long" -e task-clock,page-faults -F 4000
		record dump "$long" --overwrite
		record slow "$long" -F 99
		record bursts "$bursts" -F 99
		record short "$short"
		record short_with_stacks "$short" --call-graph dwarf,256
		"$PERFRING" doctor >doctor || true
	END
}

results() {
	use_board "$1"
	mkdir -p "$SHARED/$1" && cd "$SHARED/$1"
	[[ -e doctor ]] || record_in_guest
}

# is_near NS NAME PERCENT
is_near() {
	assert_between "$(awk -v ns="$1" '/task-clock/ { print ns / 1e4 / $1 }' "$2.stat")" \
		$((100 - $3)) $((100 + $3)) "the percentage of the counted time"
}

perf_finds_the_time() {
	expect_status 0 "$perf" script -i "$1.data" -F period,event
	is_near "$(awk '/-clock/ { sum += $1 } END { printf "%.0f", sum }' stdout)" "$@"
}

# the_time_is_right BOARD NAME PERCENT
the_time_is_right() {
	results "$1"
	expect_status 0 "$PERFRING" script -i "$2.data" -F period,event
	is_near "$(awk '/-clock/ { sum += $1 } END { printf "%.0f", sum }' stdout)" "$2" "$3"
	for_each_perf perf_finds_the_time "$2" "$3"
}

the_user_is_told() {
	results "$1"
	assert_contains default.log 'no high-resolution timers.*now 250 Hz'
	assert_contains period.log 'no high-resolution timers.*now 250 Hz'
	assert_lacks slow.log 'high-resolution'
	assert_lacks short.log 'raised'
	assert_contains doctor 'NO .*no high-resolution timers.* 250 Hz|sample_rate .*NO.* 250 Hz'
	assert_contains doctor 'highres=off'
}

boards=arm
[[ ${LONG:-} != 1 ]] || boards+=' x86_64_5.10'
for name in $boards; do
	for run in default period task_clock dump slow; do
		run_case the_time_is_right "$name" "$run" 10
	done
	for run in bursts short short_with_stacks; do
		run_case the_time_is_right "$name" "$run" 15
	done
	run_case the_user_is_told "$name"
done
