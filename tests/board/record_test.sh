#!/bin/bash
# SPDX-License-Identifier: MIT
# One boot makes every recording, and the cases judge them here with stock perf.
. tests/support/guest.sh
. tests/support/judge.sh

# Each attempt leaves NAME.data if it can, and NAME.status and NAME.log.
boot() {
	in_guest <<-'END'
		attempt() {
			name=$1 status=0
			shift
			"$@" >/dev/null 2>"$name.log" || status=$?
			echo $status >"$name.status"
		}
		as_user() {
			attempt "$1" su user -c "${3:-:}; $PERFRING record -o $1.data $2"
		}
		cp /proc/kallsyms /proc/modules .

		: >threads
		"$PROGRAMS/four_threads" 600000 >threads &
		until [ "$(wc -l <threads)" = 4 ]; do sleep 0.05; done
		attempt all "$PERFRING" record -a -o all.data -- \
			"$PROGRAMS/await" work 300 $(cut -d " " -f 1 threads)
		kill $!

		cat >migrate <<-'SCRIPT'
			mkfifo started go
			"$PROGRAMS/split" 1200 wait >started 0<>go &
			read -r pid <started
			taskset -p -c 1 "$pid"
			echo >go
			"$PROGRAMS/four_threads" 50
			wait
			rm started go
		SCRIPT
		attempt cpu1 taskset -c 0 "$PERFRING" record -C 1 -o cpu1.data -- sh -e migrate

		for level in 3 2 1; do
			sysctl -q -w kernel.perf_event_paranoid=$level
			as_user paranoid$level "-g -- $PROGRAMS/split 1200"
		done
		as_user user_all "-a --duration 0.1"

		sysctl -q -w kernel.perf_event_paranoid=2 kernel.perf_event_mlock_kb=40
		as_user little_locked "-- $PROGRAMS/split 1200" "ulimit -l 0"
		sysctl -q -w kernel.perf_event_mlock_kb=0
		as_user none_locked "-- $PROGRAMS/split" "ulimit -l 0"

		mount -t tmpfs -o size=64k small /mnt
		for writer in uring write; do
			attempt full_$writer "$PERFRING" record -g -F 2000 --writer $writer --reserve off \
				-o /mnt/full_$writer.data -- "$PROGRAMS/split" 60000
			pidof split >full_$writer.left || true
			mv /mnt/* . || true
		done
	END
}

# outcome NAME STATUS copies that attempt's files here, and checks its exit status.
outcome() {
	[[ -e $SHARED/booted ]] || {
		[[ ! -e $SHARED/kallsyms ]] || fail "the guest's script failed in an earlier case"
		(cd "$SHARED" && boot && touch booted)
	}
	cp "$SHARED/$1".* "$SHARED"/{kallsyms,modules,threads} .
	[[ $(<"$1.status") == "$2" ]] || fail "status $(<"$1.status"), not $2" "$1.log"
}

# The guest's kernel is not this machine's.
perf_flags=(--kallsyms kallsyms)

the_whole_system_names_what_ran_before() {
	outcome all 0
	for_each_perf names_threads all.data threads
}

maps_the_kernel_and_its_modules() {
	local name size address

	ask_perf script all.data --show-mmap-events -F tid
	address=$(awk '$3 == "_text" || $3 == "_stext" { print $1; exit }' kallsyms)
	assert_contains stdout "\[0x$address\(.*\[kernel\.kallsyms\]_s?text\$"
	assert_contains modules '^9p '
	while read -r name size _ _ _ address _; do
		assert_contains stdout "\[$address\($(printf %#x "$size")\) .*\[$name\]\$"
	done <modules
}

the_whole_system_has_the_kernels_maps() {
	outcome all 0
	for_each_perf maps_the_kernel_and_its_modules
}

samples_cpu_1_alone() {
	ask_perf script cpu1.data -F comm,cpu,ip,sym
	assert_lacks stdout ' \[000\] | (north|east|south|west)$'
	assert_split "$(count_lines stdout '^ *split +\[001\] .* heavy$')" \
		"$(count_lines stdout '^ *split +\[001\] .* light$')"
}

one_cpu_names_a_program_that_started_on_another() {
	outcome cpu1 0
	for_each_perf samples_cpu_1_alone
}

# is_refused NAME REGEX
is_refused() {
	outcome "$1" 1
	assert_contains "$1.log" "$2"
	assert_absent "$1.data"
}

# has_kernel_samples FILE LOW HIGH
has_kernel_samples() {
	ask_perf script "$1" -F misc,tid
	assert_between "$(count_lines stdout ' K ')" "$2" "$3" "the number of kernel samples"
}

paranoid_2_says_that_kernel_time_is_missing() {
	outcome paranoid2 0
	assert_contains paranoid2.log 'kernel time is missing.*perf_event_paranoid=1'
	for_each_perf report_finds_split paranoid2.data
	for_each_perf has_kernel_samples paranoid2.data 0 0
}

paranoid_1_includes_kernel_time() {
	outcome paranoid1 0
	assert_lacks paranoid1.log 'kernel time is missing'
	for_each_perf report_finds_split paranoid1.data
	for_each_perf has_kernel_samples paranoid1.data 1 3000
}

little_locked_memory_shrinks_the_rings() {
	outcome little_locked 0
	assert_contains little_locked.log 'rings were shrunk.*perf_event_mlock_kb'
	for_each_perf report_finds_split little_locked.data
}

a_full_disk_leaves_a_file_that_perf_opens() {
	outcome "full_$1" 1
	assert_contains "full_$1.log" 'No space left on device'
	assert_empty "full_$1.left"
	assert_between "$(stat -c %s "full_$1.data")" 32768 65536 "the file's size"
	for_each_perf report_finds_split "full_$1.data"
}

run_case the_whole_system_names_what_ran_before
run_case the_whole_system_has_the_kernels_maps
run_case one_cpu_names_a_program_that_started_on_another
run_case is_refused paranoid3 'paranoid is 3.*sudo sysctl kernel.perf_event_paranoid=2$'
run_case paranoid_2_says_that_kernel_time_is_missing
run_case paranoid_1_includes_kernel_time
run_case is_refused user_all 'paranoid is 1.*sudo sysctl kernel.perf_event_paranoid=0$'
run_case little_locked_memory_shrinks_the_rings
run_case is_refused none_locked 'locked memory.*perf_event_mlock_kb or ulimit -l'
run_case a_full_disk_leaves_a_file_that_perf_opens uring
run_case a_full_disk_leaves_a_file_that_perf_opens write
