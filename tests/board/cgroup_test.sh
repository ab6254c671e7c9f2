#!/bin/bash
# SPDX-License-Identifier: MIT
# Cgroups, and waits across the whole system. One boot makes every recording.
. tests/support/guest.sh
. tests/support/judge.sh

boot() {
	in_guest <<-'END'
		attempt() {
			name=$1 status=0
			shift
			"$PERFRING" record -o "$name.data" "$@" >/dev/null 2>"$name.log" || status=$?
			echo $status >"$name.status"
		}
		# split starts outside and is moved in. four_threads stays outside.
		cat >work <<-'SCRIPT'
			mkfifo started go
			"$PROGRAMS/split" 800 wait >started 0<>go &
			read -r pid <started
			echo "$pid" >"$1/cgroup.procs"
			echo >go
			"$PROGRAMS/four_threads" 50
			wait
			rm started go
		SCRIPT
		cp /proc/kallsyms .
		root=/sys/fs/cgroup
		attempt unmounted -G app -- true

		mount -t tmpfs none $root
		mkdir $root/perf_event $root/plain
		mount -t cgroup -o perf_event none $root/perf_event
		mkdir $root/perf_event/app
		attempt v1 -G app -- sh -e work $root/perf_event/app
		attempt plain -G plain -- true
		rmdir $root/perf_event/app
		until ! grep -q '^perf_event.[0-9]*.[2-9]' /proc/cgroups; do sleep 0.1; done
		umount $root/perf_event $root
		until grep -q '^perf_event.0' /proc/cgroups; do sleep 0.1; done

		mount -t cgroup2 none $root
		mkdir -p $root/app/inner
		attempt v2 -G app -- sh -e work $root/app/inner
		attempt waits -G $root/app --off-cpu -- \
			sh -c "echo 0 >$root/app/inner/cgroup.procs; $PROGRAMS/sleepy; :"
		attempt unknown -G none -- true
		attempt all -a --off-cpu -- sh -c "$PROGRAMS/sleepy; sleep 0.5"
		attempt one_cpu -C 0 --switch-events -- sleep 0.1

		sysctl -q -w kernel.perf_event_paranoid=2
		su user -c "$PERFRING record -G app -o user.data -- true" 2>user.log || echo $? >user.status
	END
}

# outcome NAME STATUS copies that attempt's files here, and checks its exit status.
outcome() {
	[[ -e $SHARED/booted ]] || {
		[[ ! -e $SHARED/kallsyms ]] || fail "the guest's script failed in an earlier case"
		(cd "$SHARED" && boot && touch booted)
	}
	use_board x86_64
	cp "$SHARED/$1".* "$SHARED/kallsyms" .
	[[ $(<"$1.status") == "$2" ]] || fail "status $(<"$1.status"), not $2" "$1.log"
}

perf_flags=(--kallsyms kallsyms)

has_split_alone() {
	ask_perf script "$1" -F comm
	assert_lacks stdout 'north|east|south|west|four_threads|perfring'
	report_finds_split "$1"
}

only_its_tasks_are_sampled_and_one_that_joins_has_names() {
	outcome "$1" 0
	for_each_perf has_split_alone "$1.data"
}

# waits_are_found NAME REGEX_OF_ABSENT_THREADS
waits_are_found() {
	outcome "$1" 0
	expect_status 0 "$PERFRING" report --off-cpu -i "$1.data" --kallsyms kallsyms --children
	assert_contains stdout ' 10 +[0-9.]+ +sleepy +sleepy +wait_for_sensor$'
	assert_lacks stdout "$2"
	assert_lacks stderr missing
	expect_status 0 "$PERFRING" report --off-cpu -i "$1.data" --comms sleepy
	assert_lacks stdout 'at the end'
}

a_kernel_thread_waits_in_the_schedulers_caller() {
	outcome all 0
	expect_status 0 "$PERFRING" report --off-cpu -i all.data --kallsyms kallsyms
	assert_contains stdout ' (worker_thread|smpboot_thread_fn|rcu_gp_[a-z_]+)$'
	assert_lacks stdout ' (__)?schedule$'
}

some_cpus_cannot_tell_a_wait() {
	outcome one_cpu 0
	expect_status 0 "$PERFRING" report --off-cpu -i one_cpu.data
	assert_contains stderr 'only 1 of 2 CPUs'
}

# is_refused NAME REGEX
is_refused() {
	outcome "$1" 1
	assert_contains "$1.log" "$2"
	assert_absent "$1.data"
}

run_case only_its_tasks_are_sampled_and_one_that_joins_has_names v1
run_case only_its_tasks_are_sampled_and_one_that_joins_has_names v2
run_case waits_are_found waits ' (perfring|kworker.*|swapper)$'
run_case waits_are_found all swapper
run_case a_kernel_thread_waits_in_the_schedulers_caller
run_case some_cpus_cannot_tell_a_wait
run_case is_refused unmounted 'no cgroup app in /sys/fs/cgroup'
run_case is_refused unknown 'no cgroup none in /sys/fs/cgroup'
run_case is_refused plain 'no cgroup of the perf_event controller'
run_case is_refused user 'paranoid is 2.*perf_event_paranoid=0$'
