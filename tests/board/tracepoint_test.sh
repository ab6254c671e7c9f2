#!/bin/bash
# SPDX-License-Identifier: MIT
# Kernel tracepoints: one boot records, and stock perf judges the fields that we print.
. tests/support/guest.sh
. tests/support/judge.sh

record_in_guest() {
	in_guest <<-'END'
		switch="-e sched:sched_switch"
		write="-e syscalls:sys_enter_write"
		writes="dd if=/dev/zero of=/dev/null bs=7 count=25 status=none"
		record() { "$PERFRING" record -q "$@"; }
		refused() { ! "$PERFRING" "$@" -- true 2>>refusals; }

		refused record $switch
		mkdir '/tmp/trace fs'
		mount -t tracefs nodev '/tmp/trace fs'
		refused record -e sched:no_such_event
		refused record -e 'syscalls:*'
		refused record $switch --filter 'no_field == 1'
		refused stat $switch --filter 'prev_pid =='
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		su user -c "! $PERFRING stat $switch true" 2>>refusals
		chmod -R a+rX '/tmp/trace fs/events/sched'
		chmod a+rx '/tmp/trace fs' '/tmp/trace fs/events'
		su user -c "! $PERFRING record -o /tmp/user.data $switch true" 2>>refusals

		record -a $switch -o file.data -- sleep 0.05
		record -a $switch -o - -- sleep 0.05 >pipe.data
		record -a $switch --overwrite -o flight.data -- sleep 0.05
		record -a $switch --checkpoint 0.05 -o killed.data -- sh -c '
			until "$PERFRING" script -i killed.data -F trace 2>&1 |
				grep -q "prev_comm=sleep .* prev_state=1 "; do sleep 0.05; done
			kill -9 $PPID' || true
		record -e '{sched:sched_process_e[x]*,cs}' -e sched:sched_stat_runtime -o group.data -- sleep 0.01
		record -a -e rcu:rcu_utilization -o strings.data -- sleep 0.02
		record $write --filter 'count == 7' --filter 'fd == 1' $write --filter 'count == 8' \
			-o filtered.data -- $writes
		"$PERFRING" stat -j -o counts $write --filter 'count == 7' $write --filter 'count == 8' -- $writes
		"$PERFRING" top $switch --filter 'prev_pid == 0' -d 0.1 --duration 0.3 >screen
		"$PERFRING" script -i file.data -F tid,time,event,trace --ns >on_board
		"$PERFRING" list tracepoint >listed
		sort '/tmp/trace fs/available_events' >available
	END
}

gathered() {
	if [[ ! -e $SHARED/available ]]; then
		record_in_guest
		cp ./* "$SHARED"
	fi
	cp "$SHARED"/* .
}

# perf has its own idea of the columns' widths.
prints_as_perf() {
	local flags=(--ns -F 'tid,cpu,time,event,trace')

	"$PERFRING" script -i "$1" "${flags[@]}" | tr -s ' ' | sort >ours
	expect_status 0 "$perf" script -i "$1" "${flags[@]}"
	tr -s ' ' <stdout | sort >theirs
	diff ours theirs >difference || fail "the fields of $1 differ" difference
}

switches_print_as_in_perf() {
	gathered
	for_each_perf prints_as_perf "$1.data"
	assert_contains ours 'sched:sched_switch: prev_comm=sleep prev_pid=[0-9]+ prev_prio=120 prev_state=S ==> next_comm='
}

a_board_prints_fields_by_name() {
	gathered
	assert_contains on_board ' prev_comm=sleep prev_pid=[0-9]+ prev_prio=120 prev_state=1 next_comm='
	"$PERFRING" script -i file.data --json >records
	assert_equal "$(jq -s '[.[] | select(.fields.prev_comm == "sleep")] |
		length > 0 and all(.fields.prev_pid == .tid and .period == 1)' records)" true
}

a_pattern_joins_its_group() {
	gathered
	need_perf
	perf evlist -g -i group.data >events
	assert_contains events '^\{sched:sched_process_exec,sched:sched_process_exit,cs\}$'
	"$PERFRING" script -i group.data --json >records
	assert_contains records '"fields":\{"filename":"[a-z/]*/sleep"'
	# It counts nanoseconds, and must not give a sample for each.
	assert_equal "$(jq -s '[.[] | select(.fields.runtime)] |
		length > 0 and all(.fields.runtime == .period)' records)" true
}

strings_in_the_kernel_are_kept() {
	gathered
	for_each_perf prints_as_perf strings.data
	assert_contains ours 'rcu:rcu_utilization: Start context switch$'
}

each_event_has_its_own_filter() {
	gathered
	for_each_perf prints_as_perf filtered.data
	assert_equal "$(count_lines ours 'fd: 0x0*1, .* count: 0x0*7$') of $(wc -l <ours)" "25 of 25"
	assert_equal "$(jq -c '[.events[].value]' counts)" '[25,0]'
	assert_contains screen 'sched:sched_switch'
}

every_tracepoint_is_listed() {
	gathered
	assert_contains available '^sched:sched_switch$'
	assert_equal "$(awk '$1 !~ /^ftrace:/ { print $1 }' listed | LC_ALL=C sort | cksum)" \
		"$(LC_ALL=C sort available | cksum)"
}

refusals_name_their_cause() {
	gathered
	assert_contains refusals 'tracefs, which is not mounted'
	assert_contains refusals "no tracepoint 'sched:no_such_event'"
	assert_contains refusals "'syscalls:\*' matches [0-9]{3} tracepoints, and the limit is 64"
	assert_contains refusals "refuses the filter 'no_field == 1' for sched:sched_switch"
	assert_contains refusals "refuses the filter 'prev_pid =='"
	assert_contains refusals 'no permission to read tracefs'
	assert_contains refusals 'no permission to record sched:sched_switch: .*paranoid=-1'
}

# false_format FROM TO, of one length, leaves what we print of it in stdout.
false_format() {
	LC_ALL=C sed "s|$1|$2|" file.data >false.data
	! cmp -s file.data false.data || fail "the format has no '$1'"
	expect_status 0 "$PERFRING" script -i false.data -F trace
	assert_equal "$(wc -l <stdout)" "$(wc -l <on_board)" "the number of lines"
}

a_false_format_does_no_harm() {
	gathered
	false_format 'REC->prev_prio, ' 'REC->prev_pid%0,'
	assert_contains stdout 'prev_comm=sleep prev_pid='
	false_format 'prev_prio=%d' '%999999999d '
	assert_contains stdout 'prev_comm=sleep prev_pid=[0-9]+ prev_prio=120 '
	assert_contains stderr 'libtraceevent failed on the format'
	false_format 'prev_pid;\toffset:24' 'prev_pi;\toffset:924'
	assert_contains stdout 'prev_comm=sleep prev_pi=\[missing\] prev_prio=120 '
	false_format 'sleep\x00' 's\x1b[2J\x00'
	assert_contains stdout 'prev_comm=s\\x1b\[2J prev_pid=.* ==> '
}

# Another byte order or word size, and a format that names kernel functions.
a_board_records_for_the_host() {
	[[ ${LONG:-} == 1 ]] || skip_optional "it is slow; LONG=1 runs it"
	use_board "$1"
	in_guest --cpus 1 <<-'END'
		cp /proc/kallsyms .
		mount -t tracefs nodev /sys/kernel/tracing
		"$PERFRING" record -q -a -e sched:sched_switch -o file.data -- sleep 0.05
		"$PERFRING" record -q -a -e timer:hrtimer_expire_entry -o timers.data -- sleep 0.05
	END
	for_each_perf prints_as_perf file.data
	assert_contains ours 'prev_comm=sleep prev_pid=[0-9]+ prev_prio=120 prev_state=S'
	expect_status 0 "$PERFRING" script -i timers.data -F trace --kallsyms kallsyms
	assert_contains stdout 'function=hrtimer_wakeup '
}

# This machine's perf runs in the guest, on its own libraries and loader.
reads_perfs_recording() {
	[[ ${LONG:-} == 1 ]] || skip_optional "it takes a boot of its own; LONG=1 runs it"
	[[ $(uname -m) == x86_64 ]] || skip_optional "this machine's perf does not run in the guest"
	need_perf
	mkdir stock
	ldd "$(command -v perf)" | grep -o '/[^ ]*' | xargs cp -t stock "$(command -v perf)"
	in_guest --cpus 1 <<-'END'
		mount -t tracefs nodev /sys/kernel/tracing
		stock/ld-*.so.* --library-path stock stock/perf record -q -N -B --no-bpf-event \
			-e sched:sched_switch -o in.data -- sleep 0.01
		rm -r stock
	END
	for_each_perf prints_as_perf in.data
	"$PERFRING" script --json -i in.data >records
	assert_contains records '"event":"sched:sched_switch".*"raw_size":[1-9]'
}

for form in file pipe killed flight; do
	run_case switches_print_as_in_perf "$form"
done
run_case a_board_prints_fields_by_name
run_case a_pattern_joins_its_group
run_case strings_in_the_kernel_are_kept
run_case each_event_has_its_own_filter
run_case every_tracepoint_is_listed
run_case refusals_name_their_cause
run_case a_false_format_does_no_harm
run_case reads_perfs_recording
for board_name in x86_64 arm s390x; do
	run_case a_board_records_for_the_host "$board_name"
done
