#!/bin/bash
# SPDX-License-Identifier: MIT
# Rotation and the flight recorder on a whole system, and on boards of other widths and byte orders.
. tests/support/guest.sh
. tests/support/judge.sh
. tests/support/faulter.sh

perf_flags=(--kallsyms kallsyms)

need_long() {
	[[ ${LONG:-} == 1 ]] || skip_optional "it is slow; LONG=1 runs it"
}

rotated_files_add_up() {
	list_samples rotated.data.*
	assert_count faulter touch 3000
	assert_count worker touch 1000
	assert_none_repeats
}

the_dump_names_the_dead() {
	list_samples flight.data
	assert_between "$(count_in faulter touch)" 1 1500 "what is left of 3000 faults"
	assert_count faulter leave 100
}

a_board_rotates_and_dumps() {
	need_long
	use_board "$1"
	in_guest --cpus 1 <<-'END'
		cp /proc/kallsyms .
		record="$PERFRING record -e page-faults:u -c 1"
		$record --switch-output=40K -o rotated.data -- "$PROGRAMS/faulter" touch 3000 thread 1000
		$record --overwrite -m 32K -o flight.data -- "$PROGRAMS/faulter" touch 3000 \
			fork exec "$PROGRAMS/faulter" leave 100 end
	END
	for_each_perf rotated_files_add_up
	for_each_perf the_dump_names_the_dead
}

each_file_names_the_kernel() {
	local file

	for file in system.data.*; do
		list_samples "$file"
		assert_lacks samples '\[unknown\] \(\[(kernel|unknown)'
	done
	list_samples system.data.*
	assert_between "$(count_lines samples 'kernel.kallsyms')" 100 100000 "the kernel's samples"
}

both_holders_of_a_pid_have_their_names() {
	list_samples reuse.data.*
	assert_count faulter touch 150
	assert_count faulter leave 250
	ask_perf script reuse.data.* -F comm,pid
	assert_equal "$(awk '$2 == 5000 { print $1 }' stdout | sort -u | grep -cxE 'faulter|split')" 2 \
		"the number of programs with that pid"
}

the_cpu_is_sampled_again() {
	list_samples hotplug.data
	assert_count faulter leave 120
}

the_whole_system_is_followed() {
	need_long
	in_guest <<-'END'
		cp /proc/kallsyms .
		"$PERFRING" record -a -e cpu-clock:k --switch-output=0.3s -o system.data -- sh -c '
			until [ "$(ls | grep -c ^system.data.2)" -ge 3 ]; do sleep 0.1; done'

		"$PERFRING" record -a -e page-faults:u -c 1 --overwrite -o reuse.data -- sh -ec '
			echo 4999 >/proc/sys/kernel/ns_last_pid; "$PROGRAMS/faulter" touch 150 leave 250
			echo 4999 >/proc/sys/kernel/ns_last_pid; "$PROGRAMS/split" 1
			kill -USR2 $PPID; until [ -e reuse.data.2* ]; do sleep 0.1; done'

		"$PERFRING" record -a -e page-faults:u,major-faults:u -c 1 --overwrite \
			-o hotplug.data -- sh -ec '
			echo 0 >/sys/devices/system/cpu/cpu1/online
			echo 1 >/sys/devices/system/cpu/cpu1/online; "$PROGRAMS/await" ticks 3 $PPID
			taskset -c 1 "$PROGRAMS/faulter" leave 120'
	END
	for_each_perf each_file_names_the_kernel
	for_each_perf both_holders_of_a_pid_have_their_names
	for_each_perf the_cpu_is_sampled_again
}

# Without --icount, this board's `instructions` opens and never fires.
an_event_that_never_fires_is_noticed() {
	need_long
	use_board arm
	in_guest --pmu <<-'END'
		! "$PERFRING" record --overwrite -e instructions -- "$PROGRAMS/split" 200 2>log
	END
	assert_contains log 'instructions ran and never fired'
}

run_case the_whole_system_is_followed
run_case a_board_rotates_and_dumps arm
run_case a_board_rotates_and_dumps s390x
run_case an_event_that_never_fires_is_noticed
