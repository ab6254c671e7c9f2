#!/bin/bash
# SPDX-License-Identifier: MIT
# What the doctor and the recorder say on a board that is set up badly. Each board boots once.
. tests/support/guest.sh
. tests/support/doctor.sh

# `examine NAME [SETUP]` leaves NAME.json, NAME.log, and both exit statuses in NAME.status.
# shellcheck disable=SC2016 # The guest expands it.
examine='
examine() {
	su "$account" -c "${2:-:}
		$PERFRING doctor --json >/job/$1.json; doctor=\$?
		$PERFRING record -o $folder/$1.data -- $PROGRAMS/split 100 >/dev/null 2>/job/$1.log
		echo \$doctor \$? >/job/$1.status"
}
account=root folder=/job'

boot_x86_64() {
	in_guest <<-END
		$examine
		examine root
		account=user
		for level in 3 2 1 0 -1; do
			sysctl -q -w kernel.perf_event_paranoid=\$level
			examine paranoid\$level
		done

		sysctl -q -w kernel.perf_event_paranoid=1 kernel.perf_event_mlock_kb=40
		examine little_locked "ulimit -l 0"
		sysctl -q -w kernel.perf_event_mlock_kb=0
		examine none_locked "ulimit -l 0"
		sysctl -q -w kernel.perf_event_mlock_kb=516
		examine zero_ulimit "ulimit -l 0"

		sysctl -q -w kernel.kptr_restrict=2 kernel.perf_event_max_sample_rate=500
		examine restricted
		sysctl -q -w kernel.kptr_restrict=0 kernel.perf_event_max_sample_rate=10000

		umount /sys
		examine no_sys
		mount -t sysfs sysfs /sys

		umount /proc
		examine no_proc
		mount -t proc proc /proc
		sysctl -q -w kernel.perf_event_paranoid=3
		su user -c "\$PROGRAMS/filtered perf 13 \$PERFRING doctor --json" \
			>filtered.json || true
		umount /proc
		examine refused_no_proc
		mount -t proc proc /proc

		mount -o bind /job /job
		mount -o remount,bind,ro /
		account=root folder=
		examine read_only
	END
}

# On a busy host, the trial of a PMU may get too little time to decide.
boot_arm() {
	in_guest --pmu <<-END
		$examine
		for _ in 1 2 3 4 5 6; do
			examine root
			grep -q 'no CPU gave this thread' root.json || break
		done
		\$PERFRING doctor --json \$PERFRING >named.json
	END
}

# outcome BOARD NAME DOCTOR_STATUS RECORD_STATUS leaves that examination in `json` and `log`.
outcome() {
	local folder=$SHARED/$1

	need_tool jq
	use_board "$1"
	[[ -e $folder/booted ]] || {
		mkdir "$folder" || fail "the guest's script failed in an earlier case"
		(cd "$folder" && "boot_$1" && touch booted)
	}
	cp "$folder/$2.json" json
	cp "$folder/$2.log" log
	[[ $(<"$folder/$2.status") == "$3 $4" ]] ||
		fail "statuses $(<"$folder/$2.status"), not $3 $4" json log
	(($4)) || assert_contains log ' [1-9][0-9]* samples'
}

# This board has no PMU, and its build no frame pointers.
assert_fails_besides() {
	assert_equal "$(failed_checks json | sed 's/callchains//; s/cycles instructions//' | xargs)" "$1"
}

root_lacks_only_a_pmu_and_frame_pointers() {
	outcome x86_64 root 0 0
	assert_fails_besides ''
	assert_check json cycles '^false: on CPU 0-1, cycles is in no PMU'
	assert_check json callchains '^false: .*--call-graph unwind|not tried'
}

paranoid_3_is_the_only_cause() {
	outcome x86_64 paranoid3 1 1
	assert_equal "$(failed_checks json)" permission
	assert_check json permission 'paranoid is 3; .*kernel.perf_event_paranoid=2$'
	assert_contains log 'paranoid is 3; .*kernel.perf_event_paranoid=2$'
}

a_filter_comes_before_paranoid_3() {
	outcome x86_64 paranoid3 1 1
	assert_check "$SHARED/x86_64/filtered.json" permission '^false: a seccomp filter'
	assert_lacks "$SHARED/x86_64/filtered.json" paranoid
}

paranoid_2_lacks_the_kernel() {
	outcome x86_64 paranoid2 0 0
	assert_fails_besides 'kernel_time kernel_addresses'
	assert_check json kernel_time 'paranoid is 2; .*paranoid=1$'
	assert_contains log 'kernel time is missing'
}

lower_levels_lack_nothing() {
	outcome x86_64 "paranoid$1" 0 0
	assert_fails_besides ''
	assert_lacks log 'missing|no names'
}

little_locked_memory_shrinks_the_rings() {
	outcome x86_64 little_locked 0 0
	assert_check json locked_memory '^false: .* to 16 KiB.*perf_event_mlock_kb'
	assert_contains log 'shrunk.*now 16(\.0)? KiB'
}

no_locked_memory_is_the_only_cause() {
	outcome x86_64 none_locked 1 1
	assert_equal "$(failed_checks json)" locked_memory
	assert_contains log 'locked memory.*perf_event_mlock_kb or ulimit -l'
}

a_limit_of_zero_costs_only_io_uring() {
	outcome x86_64 zero_ulimit 0 0
	assert_check json locked_memory '^true'
	if grep -q 'io_uring was refused' log; then
		assert_check json io_uring '^false: .*ulimit -l'
	else
		assert_check json io_uring '^true'
	fi
}

sysctls_are_named() {
	outcome x86_64 restricted 0 0
	assert_check json sample_rate '^false: .* 500 Hz.*perf_event_max_sample_rate='
	assert_check json kernel_addresses '^false: .*kptr_restrict is 2; .*kptr_restrict=0$'
	assert_contains log 'lowered.*500 Hz'
	assert_contains log 'kptr_restrict=0'
}

# a_missing_mount_is_named proc|sys
a_missing_mount_is_named() {
	outcome x86_64 "no_$1" 0 0
	assert_fails_besides "$1"
	assert_contains log "/$1 is not mounted: mount -t"
	assert_lacks log kptr_restrict
}

without_proc_no_cause_is_guessed() {
	outcome x86_64 refused_no_proc 1 1
	assert_equal "$(failed_checks json)" 'permission proc'
	assert_contains log 'mount -t proc'
	assert_lacks log 'seccomp|security'
}

a_read_only_root_is_named() {
	outcome x86_64 read_only 0 1
	assert_contains log 'Read-only file system; .*tmpfs'
}

a_silent_pmu_is_named() {
	outcome arm root 0 0
	assert_check json cycles '^true: samples come on CPU'
	assert_check json instructions '^false: on CPU [0-9-]+, instructions is silent.*device tree'
	assert_check json callchains '^true: .*-g unwinds|not tried'
	# The guest has no shared C library, so only a file that is named has tables to read.
	assert_check json unwind_tables '^true: not tried'
	assert_check "$SHARED/arm/named.json" unwind_tables \
		'^true: stacks get through (9[5-9]|100)% of the calls'
}

run_case root_lacks_only_a_pmu_and_frame_pointers
run_case paranoid_3_is_the_only_cause
run_case a_filter_comes_before_paranoid_3
run_case paranoid_2_lacks_the_kernel
for level in 1 0 -1; do
	run_case lower_levels_lack_nothing "$level"
done
run_case little_locked_memory_shrinks_the_rings
run_case no_locked_memory_is_the_only_cause
run_case a_limit_of_zero_costs_only_io_uring
run_case sysctls_are_named
run_case a_missing_mount_is_named proc
run_case a_missing_mount_is_named sys
run_case without_proc_no_cause_is_guessed
run_case a_read_only_root_is_named
run_case a_silent_pmu_is_named
