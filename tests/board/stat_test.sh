#!/bin/bash
# SPDX-License-Identifier: MIT
# Counters on arm64's emulated PMU, which has seven of them and counts a cycle each nanosecond.
. tests/support/guest.sh

# Counts are compared with times only where time follows the guest's instructions.
boot() {
	in_guest --icount <<-'END'
		cycles() { yes cycles | head -n "$1" | xargs | tr ' ' ,; }
		busy() { "$PERFRING" stat "$@" --duration 0.15 -- sh -c 'while :; do :; done'; }

		busy -j -e task-clock,cycles >whole.json
		busy -j -e "task-clock,$(cycles 14)" >crowded.json
		busy -e "$(cycles 14)" >crowded
	END
	in_guest <<-'END'
		cycles() { yes cycles | head -n "$1" | xargs | tr ' ' ,; }
		status() { "$@" 2>&1 || echo "status $?"; }

		"$PERFRING" stat -e "$(cycles 8 | sed 's/cycles/&:D/g')" true >pinned
		status "$PERFRING" stat -e "{$(cycles 8)}" true >large-group
		cut -d ' ' -f 1 /proc/uptime >uptimes
		"$PERFRING" stat -j -a -e cpu-clock,cycles --duration 0.5 >all.json
		cut -d ' ' -f 1 /proc/uptime >>uptimes
		"$PERFRING" stat -j -C 1 -e page-faults taskset 2 "$PROGRAMS/faults" 500 |
			tail -n 1 >there.json
		"$PERFRING" list >listed
		"$PERFRING" stat -e "$(cut -d' ' -f1 listed | xargs | tr ' ' ,)" true >all-listed

		# The one PMU, listed as two that have a CPU each.
		pmus=/sys/bus/event_source/devices
		mkdir -p two/big two/little
		tee two/big/type <"$(echo $pmus/armv8*/type)" >two/little/type
		echo 0 >two/big/cpus
		echo 1 >two/little/cpus
		mount --bind two $pmus
		"$PERFRING" stat -j -o two.json -e task-clock,cycles -- \
			sh -c 'for cpu in 1 2; do taskset $cpu "$PROGRAMS/faults" 300; done' >/dev/null
		umount $pmus

		"$EXAMPLES/count_region" cycles >forbidden
		sysctl -qw kernel.perf_user_access=1
		"$EXAMPLES/count_region" cycles,page-faults >allowed
		"$PROGRAMS/sdk_direct_reads" "$(cycles 3)" 4500000000 >reads

		"$PERFRING" stat -j -o returned.json -a -e page-faults -- sh -c '
			cd /sys/devices/system/cpu/cpu1
			echo 0 >online; echo 1 >online
			"$PROGRAMS/await" ticks 3 $PPID
			taskset 2 "$PROGRAMS/faults" 5000' >/dev/null 2>unplugged
		unshare -m sh -c 'umount -l /proc /sys; "$PERFRING" stat -p $$ true; "$PERFRING" stat -a true' \
			>unmounted 2>&1 || true

		status su user -c "$PERFRING stat true" >paranoid-3
		sysctl -qw kernel.perf_event_paranoid=2
		su user -c "$PERFRING stat true" >user 2>user-notes
		status su user -c "$PERFRING stat -a true" >user-all
	END
}

# One boot serves every case.
on_arm64() {
	use_board arm64
	need_tool jq
	cd "$SHARED"
	[[ -e user-all ]] || boot
	"$@"
}

# holds FILE FILTER
holds() {
	jq -e "$2" "$1" >/dev/null || fail "false: $2" "$1"
}

a_part_never_passes_for_the_whole() {
	holds returned.json '.events[0].value >= 15000'
	assert_contains unmounted '/proc is not mounted'
	assert_contains unmounted '/sys is not mounted'
}

cycles_are_counted() {
	holds whole.json '.events | .[1].percent_running == 100
		and (.[1].value / .[0].raw | . > 0.8 and . < 1.2)'
}

multiplexed_counts_are_scaled_and_marked() {
	# shellcheck disable=SC2016 # It is jq's.
	holds crowded.json '.events[0].raw as $time | .events[1:] | length == 14 and all(
		.percent_running < 90 and .raw < .value and (.value / $time | . > 0.7 and . < 1.3))'
	assert_equal "$(grep -cE '^ +[0-9]+ +cycles +\([0-9.]+%\)$' crowded)" 14
}

# Each ran for a part of the time, and scaling would make both the whole.
the_rows_of_two_pmus_add_up() {
	holds two.json '.events | (.[1:] | map(.name) | sort) == ["big/cycles/", "little/cycles/"]
		and (.[1:] | all(.value > 0 and .value == .raw)) and all(.percent_running == 100)'
}

what_does_not_fit_is_named() {
	assert_equal "$(grep -c '<not counted>' pinned)" 1
	assert_contains large-group 'cycles does not fit into its group'
	assert_contains large-group 'status 1'
}

whole_cpus_are_counted() {
	local longest

	longest=$(jq -s '(.[1] - .[0] + 0.02) * 1e9' uptimes)
	holds all.json ".events[1].value > 0 and (.events[0].raw / 2 | . > 0.45e9 and . < $longest)"
	holds there.json '.events[0].value | . >= 1500 and . < 2000'
}

the_pmus_events_are_listed() {
	assert_contains listed '^cycles +hardware$'
	assert_contains listed '^armv8[a-z0-9_]+/cpu_cycles/ +pmu$'
	assert_lacks all-listed 'not supported'
}

user_space_reads_agree_with_the_kernels() {
	local direct system_calls

	assert_contains forbidden '^cycles: [1-9][0-9]+ events, read with a system call'
	assert_contains allowed '^cycles: [1-9][0-9]+ events, read without a system call'
	assert_contains allowed '^page-faults: 100[0-3] events, read with a system call'
	read -r direct system_calls <reads
	assert_equal "$direct" $((1000 * system_calls)) "the number of direct reads"
}

a_user_gets_what_is_permitted() {
	assert_contains paranoid-3 'perf_event_paranoid is 3'
	assert_contains user '^ +[1-9][0-9]+ +cycles:u'
	assert_contains user-notes 'only user mode'
	assert_contains user-all 'perf_event_paranoid is 2'
	assert_contains user-all 'status 1'
}

run_case on_arm64 cycles_are_counted
run_case on_arm64 multiplexed_counts_are_scaled_and_marked
run_case on_arm64 the_rows_of_two_pmus_add_up
run_case on_arm64 what_does_not_fit_is_named
run_case on_arm64 whole_cpus_are_counted
run_case on_arm64 the_pmus_events_are_listed
run_case on_arm64 user_space_reads_agree_with_the_kernels
run_case on_arm64 a_user_gets_what_is_permitted
run_case on_arm64 a_part_never_passes_for_the_whole
