#!/bin/bash
# SPDX-License-Identifier: MIT
# record --sched, with each level of permission, and what it costs. One boot makes every recording.
. tests/support/guest.sh
. tests/support/judge.sh

boot() {
	in_guest --icount --pmu <<-'END'
		held() {
			name=$1
			shift
			"$PERFRING" record --sched -o "$name.data" "$@" -- "$PROGRAMS/control_loop" held 2>"$name.log"
		}
		as_user() {
			sysctl -q -w kernel.perf_event_paranoid="$2"
			su user -c "$PERFRING record --sched -o $1.data -- $PROGRAMS/control_loop held" 2>"$1.log"
		}
		cost() { "$PERFRING" record -q -o /tmp/cost --window 5 "$1" -- "$PROGRAMS/control_loop" cost; }

		held untraced
		mount -t tracefs nodev /sys/kernel/tracing
		held file
		held flight --window 2
		"$PERFRING" record -a --off-cpu --window 2 -o exits.data -- \
			sh -c "$PROGRAMS/control_loop held; /bin/true; /bin/true" 2>exits.log
		held small_ring --window 2 -m 1M
		sleep 1 &
		"$PERFRING" record --sched -o attached.data -p $! 2>attached.log
		"$PROGRAMS/control_loop" cost >none.cost
		cost --sched >sched.cost
		"$PERFRING" script -i /tmp/cost | grep -c ' run_cycles' >cycles.cost
		cost --off-cpu >off_cpu.cost
		as_user own 1
		as_user user_mode 2
	END
}

outcome() {
	use_board arm
	[[ -e $SHARED/booted ]] || {
		[[ ! -e $SHARED/tried ]] || fail "the guest's script failed in an earlier case"
		(cd "$SHARED" && touch tried && boot && touch booted)
	}
	cp "$SHARED"/*.{log,cost} .
	need_perf
	# A line for each sample: its command, event and functions.
	[[ -z ${1:-} ]] || perf script -i "$SHARED/$1.data" -F comm,event,ip,sym 2>/dev/null |
		awk '/^\t/ { printf " %s", $2; next } NF { printf "\n%s", $0 }' >samples
}

the_wait_and_its_waker_have_stacks() {
	outcome "$1"
	assert_contains samples 'control_loop +sched:sched_switch: .* control_step control '
	assert_contains samples 'control_loop +sched:sched_waking: .* rotate_log main '
	assert_contains samples 'control_loop +cpu-clock: .*rotate_log main '
	assert_contains samples 'swapper +sched:sched_switch:|perfring +sched:sched_switch:'
	assert_contains samples irq:irq_handler_entry
	assert_contains samples irq:softirq_exit
	assert_lacks samples 'irq:.* main '
	assert_contains "$1.log" ' 0 lost'
	assert_lacks "$1.log" missing
}

without_tracefs_all_processes_have_switches() {
	outcome untraced
	assert_contains samples 'control_loop +context-switches: .* control_step control '
	assert_contains samples 'perfring +context-switches:'
	assert_contains untraced.log 'wake-ups, interrupts and priorities are missing'
	assert_lacks untraced.log 'other processes'
}

# This kernel damages a backward ring when it copies the stack of a task that is exiting.
an_exit_does_not_end_the_past() {
	outcome exits
	assert_contains samples 'control_loop +context-switches.* control_step control '
}

# a_user_gets_what_is_permitted NAME REGEX
a_user_gets_what_is_permitted() {
	outcome "$1"
	assert_contains samples "$2"
	assert_lacks samples '^ *perfring '
	assert_contains "$1.log" 'wake-ups, interrupts and priorities are missing'
	assert_contains "$1.log" 'other processes are missing'
	perf script -i "$SHARED/$1.data" --show-switch-events >switches 2>/dev/null
	assert_contains switches 'PERF_RECORD_SWITCH OUT'
}

a_process_ends_the_recording_of_the_whole_system() {
	outcome attached
	assert_contains samples 'sleep +sched:sched_switch:'
	assert_contains samples 'perfring +sched:sched_switch:'
}

# The board runs 500 million instructions in the second that is measured.
a_flight_recorder_costs_3_percent_at_most() {
	outcome
	assert_between $(($(<"$1.cost") - $(<none.cost))) 1 15000000 "the number of instructions"
}

each_cycle_is_in_the_window() {
	outcome
	assert_between "$(<cycles.cost)" 1500 1600 "the number of stacks"
}

run_case the_wait_and_its_waker_have_stacks file
run_case the_wait_and_its_waker_have_stacks flight
run_case the_wait_and_its_waker_have_stacks small_ring
run_case an_exit_does_not_end_the_past
run_case without_tracefs_all_processes_have_switches
run_case a_user_gets_what_is_permitted own 'context-switches: .* control_step control '
run_case a_user_gets_what_is_permitted user_mode 'cpu-clock:u: .*rotate_log main '
run_case a_process_ends_the_recording_of_the_whole_system
run_case a_flight_recorder_costs_3_percent_at_most sched
run_case a_flight_recorder_costs_3_percent_at_most off_cpu
run_case each_cycle_is_in_the_window
