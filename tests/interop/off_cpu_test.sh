#!/bin/bash
# SPDX-License-Identifier: MIT
# Load makes sleepy's waits longer, so their length is judged by perf's reading of the switches.
. tests/support/test.sh
. tests/support/judge.sh

need_kernel_samples() {
	need_perf_events
	((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) < 2)) ||
		skip_optional "kernel samples are not permitted; tests/board/cgroup_test.sh has them"
}

# ask FILE FILTER [FLAG...]
ask() {
	expect_status 0 "$PERFRING" report --off-cpu --json -i "$1" "${@:3}"
	jq -r "$2" stdout
}

# threads_agree FILE: waits and preemptions, each as a count and in ns.
threads_agree() {
	local ours

	ours=$(ask "$1" '.threads[0] | [.waiting, .preempted | .count, .total_ns] | join(" ")')
	ask_perf script "$1" --show-switch-events --ns -F tid,time
	assert_equal "$ours" "$(awk '/PERF_RECORD_SWITCH/ {
		split($2, time, /[.:]/)
		if (!first) first = time[1]
		now = (time[1] - first) * 1e9 + time[2]
		if ($4 == "OUT") { left = now; kind = $5 == "preempt" }
		else if (left) { count[kind]++; total[kind] += now - left }
	} END { printf "%d %.0f %d %.0f", count[0], total[0], count[1], total[1] }' stdout)"
}

# sleeps_in FILE FUNCTION: for ten naps of 30 ms or more, between 100 ms of work.
sleeps_in() {
	assert_equal "$(ask "$1" '.events[0] | "\(.name) \(.rows[0].symbol)"')" "waiting $2"
	assert_between "$(ask "$1" '.events[0].rows[0].period')" 290e6 \
		"$(ask "$1" '.threads[0].waiting.total_ns')" "the ns in that function"
	assert_between "$(ask "$1" '.threads[0].running_ns')" 95e6 200e6 "the ns on a CPU"
}

the_sleeping_function_is_named() {
	need_kernel_samples
	need_tool jq xmllint
	"$PERFRING" record --off-cpu -- "$PROGRAMS/sleepy"
	for_each_perf threads_agree perf.data
	expect_status 0 "$PERFRING" report --off-cpu
	assert_empty stderr
	assert_contains stdout '^ *[0-9.]+% +10 +[0-9.]+ +sleepy +sleepy +(wait_for_sensor|nap)$'
	assert_lacks stdout schedule
	sleeps_in perf.data "$(grep -m 1 -oE 'wait_for_sensor|nap' stdout)"

	assert_equal "$(ask perf.data '.events[0].rows[] | select(.symbol == "wait_for_sensor") |
		"\(.samples) \(.tree[-1].symbol)"' --children -g --sort symbol)" '10 [waiting]'
	assert_equal "$(ask perf.data '.threads | length' --comms other)" 0

	"$PERFRING" convert --to folded --off-cpu -o folded
	assert_between "$(awk '/^sleepy;.*main;wait_for_sensor;.*;\[waiting\] / { n += $NF }
		END { print n }' folded)" 290000 "$(ask perf.data '.threads[0].waiting.total_ns / 1e3 + 10')" \
		"the microseconds"
	"$PERFRING" convert --to svg --off-cpu -o flame.svg
	xmllint --noout flame.svg
	assert_contains flame.svg '<title>wait_for_sensor \([0-9]{6,} microseconds'

	expect_status 0 "$PERFRING" report
	assert_equal "$(count_lines stderr --off-cpu)" 1
}

perfs_recording_is_read_from_a_pipe() {
	need_kernel_samples
	need_tool jq
	need_perf
	perf record -N -e cs -c 1 -g --switch-events -o - -- "$PROGRAMS/sleepy" | tee piped.data |
		"$PERFRING" report --off-cpu --children -i - >rows
	assert_contains rows ' 10 .* wait_for_sensor$'
	perf=perf threads_agree piped.data
}

# a_wait_that_never_ends_counts SIGNAL [FLAG...]
a_wait_that_never_ends_counts() {
	local recorder start=$SECONDS

	need_perf_events
	need_tool jq
	"$PERFRING" record --off-cpu "${@:2}" -- "$PROGRAMS/sleepy" hang >pid &
	recorder=$!
	wait_until has_lines pid 1
	wait_until are_at_rest "$(<pid)"
	sleep 0.2 # The least that the wait has lasted by the end.
	kill "-$1" $recorder
	[[ $1 == TERM ]] || {
		wait_until compgen -G 'perf.data.2*'
		kill $recorder
	}
	wait $recorder || true
	[[ -e perf.data && $1 == TERM ]] || mv perf.data.2* perf.data
	assert_between "$(ask perf.data '.threads[0].waiting.unfinished_ns / 1e6')" 199 \
		$(((SECONDS - start + 1) * 1000)) "the ms"
	expect_status 0 "$PERFRING" report --off-cpu
	assert_contains stdout 'still waiting at the end'
	for_each_perf ask_perf report perf.data --stdio
}

a_user_gets_threads_and_is_told_how_to_get_functions() {
	local as_user=()

	need_perf_events
	need_tool jq setpriv
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip_optional "paranoid is not 2"
	((EUID)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	# By descriptor, as the build may lie in a folder that is closed to that user.
	"${as_user[@]}" /dev/fd/3 record --off-cpu -o - -- /dev/fd/4 3<"$PERFRING" \
		4<"$PROGRAMS/sleepy" >user.data
	sleeps_in user.data '[waiting]'
	assert_contains stderr 'functions are missing: only user mode.*perf_event_paranoid=1$'
	for_each_perf threads_agree user.data
}

what_is_missing_is_named() {
	need_perf_events
	"$PERFRING" record -- true
	expect_status 1 "$PERFRING" report --off-cpu
	assert_contains stderr 'no switch records.*record --off-cpu'
	expect_status 1 "$PERFRING" convert --to svg --off-cpu -o flame.svg
	assert_absent flame.svg
	expect_status 2 "$PERFRING" convert --to pprof --off-cpu -o profile
	expect_status 2 "$PERFRING" report --off-cpu --event cs

	"$PERFRING" record --switch-events -- sleep 0.05
	expect_status 0 "$PERFRING" report --off-cpu
	assert_contains stderr 'no context-switch samples.*record --off-cpu'
}

run_case the_sleeping_function_is_named
run_case perfs_recording_is_read_from_a_pipe
run_case a_wait_that_never_ends_counts TERM
run_case a_wait_that_never_ends_counts TERM --switch-output
run_case a_wait_that_never_ends_counts TERM --overwrite
run_case a_wait_that_never_ends_counts USR2 --window 5
run_case a_user_gets_threads_and_is_told_how_to_get_functions
run_case what_is_missing_is_named
