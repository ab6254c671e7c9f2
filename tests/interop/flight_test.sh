#!/bin/bash
# SPDX-License-Identifier: MIT
# The flight recorder is silent until a trigger, and stock perf names all that its dumps hold.
. tests/support/test.sh
. tests/support/judge.sh
. tests/support/faulter.sh

# On one CPU, all samples are in one ring, and the tests know what that holds.
cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
readonly record=("$PERFRING" record --overwrite -o out.data)
readonly faulter=(taskset -c "$cpu" "$PROGRAMS/faulter")

dump() {
	kill -USR2 "$steered"
	wait_until has_dated_files "$1"
}

# It watches for longer than a plain recorder's flush interval.
nothing_happens_before_a_trigger() {
	local before

	steer "${record[@]}" "${each_fault[@]}" -m 4 -- "${faulter[@]}" wait touch 20000 wait
	wait_until are_at_rest "$steered"
	before=$(thread_status voluntary_ctxt_switches "$steered")
	proceed
	sleep "$([[ ${LONG:-} == 1 ]] && echo 5 || echo 0.6)"
	assert_equal "$(thread_status voluntary_ctxt_switches "$steered")" "$before" "the wake-ups"
	assert_equal "$(find . -name '*out.data*')" "" "the list of files"
	let_it_end
}

names_the_departed() {
	list_samples out.data.[0-9]*
	assert_between "$(count_in faulter touch)" 200 2000 "what is left of 20000 faults"
	assert_count departed leave 300
	assert_count faulter leave 200
	assert_count worker touch 100
	assert_lacks samples '\(\[unknown\]\)'
	assert_none_repeats
}

# The child is sampled both before and after its exec, and has ended by the trigger.
a_lapped_ring_names_the_dead() {
	cp "$PROGRAMS/faulter" departed
	steer "${record[@]}" "${each_fault[@]}" -m 64K "$@" -- "${faulter[@]}" touch 20000 \
		fork leave 200 exec ./departed leave 300 end thread 100 wait
	dump 1
	let_it_end
	for_each_perf names_the_departed
}

each_has_its_own_faults() {
	local file count=100

	for file in out.data.[0-9]* out.data; do
		list_samples "$file"
		assert_count faulter touch $((++count))
	done
}

it_fires_many_times_and_last_into_the_file() {
	local dumps

	steer "${record[@]}" "${each_fault[@]}" "$@" -- "${faulter[@]}" \
		touch 101 wait touch 102 wait touch 103 wait touch 104 wait
	for dumps in 1 2 3; do
		dump $dumps
		proceed
	done
	assert_absent out.data
	let_it_end
	for_each_perf each_has_its_own_faults
}

# The two recorders stamp a fault a moment apart, so one at the window's edge may differ.
has_the_window() {
	local last expected span

	list_samples all.data
	last=$(awk '$1 == "faulter" { time = $2 } END { print time }' samples)
	expected=$(awk -v last="$last" '$3 == "touch" && $2 + 0 >= last - 0.3' samples | wc -l)
	list_samples out.data
	assert_between "$(count_in faulter touch)" $((expected - 1)) $((expected + 1)) \
		"the number of faults"
	span=$(awk 'NR == 1 { first = $2 } END { printf "%.2f", $2 - first }' samples)
	assert_between "$span" 0 0.3 "the span"
	assert_contains log "out.data: $(wc -l <samples) samples over $span seconds"
}

# The faults spread over at least twice the window. A plain recorder notes when each came.
the_window_is_in_seconds() {
	local steps=() _

	for _ in {1..20}; do steps+=(touch 1 wait); done
	steer "$PERFRING" record -q "${each_fault[@]}" -o all.data -- \
		"${record[@]}" "${each_fault[@]}" --window 0.3 -- "${faulter[@]}" wait "${steps[@]}" 2>log
	for _ in {1..20}; do
		sleep 0.03
		echo >&"$go"
	done
	let_it_end
	for_each_perf has_the_window
}

# ring_bytes FLAG... prints the size of the largest ring for a window of 0.5 s.
ring_bytes() {
	local range

	# shellcheck disable=SC2016 # The command's parent is the recorder.
	"${record[@]}" -q --window 0.5 "$@" -- sh -c 'grep perf_event /proc/$PPID/maps' |
		while read -r range _; do echo $((0x${range#*-} - 0x${range%-*})); done |
		sort -n | tail -n 1
}

a_clocks_period_sizes_the_rings_as_its_frequency() {
	local expected

	need_perf_events
	expected=$(ring_bytes -e cpu-clock -F 10000)
	assert_between "$expected" $((5000 * 40)) $((1024 * 1024)) "the ring for a frequency"
	assert_equal "$(ring_bytes -e cpu-clock -c 100000)" "$expected" "the ring for -c"
	assert_equal "$(ring_bytes -e cpu-clock/period=100000/)" "$expected" "the ring for a term"
}

has_both_events() {
	ask_perf script out.data -F event,ip,sym
	assert_equal "$(count_lines stdout 'page-faults:u: .* leave$')" 300 "the page faults"
	assert_equal "$(count_lines stdout 'minor-faults:u: .* leave$')" 300 "the minor faults"
}

events_keep_their_samples() {
	need_perf_events
	"${record[@]}" -e page-faults:u,minor-faults:u -c 1 -- "${faulter[@]}" touch 10000 leave 300
	for_each_perf has_both_events
}

names_the_newcomer() {
	list_samples out.data.[0-9]*
	assert_count newcomer leave 100
}

# A recorder that cannot run, as in a slow dump, lets the ring for maps and names overflow.
names_come_back_after_an_overflow() {
	cp "$PROGRAMS/faulter" newcomer
	steer "${record[@]}" "${each_fault[@]}" -- "${faulter[@]}" \
		wait maps 5000 exec ./newcomer wait leave 100 wait
	wait_until are_at_rest "$steered"
	pause "$steered"
	proceed
	kill -CONT "$steered"
	wait_until are_at_rest "$steered"
	proceed
	dump 1
	let_it_end
	for_each_perf names_the_newcomer
}

# Their maps and names have long since left the history.
old_processes_keep_their_names() {
	cp "$PROGRAMS/faulter" newcomer
	steer "${record[@]}" "${each_fault[@]}" -m 4M -- "${faulter[@]}" \
		exec ./newcomer maps 40000 leave 100 wait
	dump 1
	let_it_end
	for_each_perf names_the_newcomer
}

blames_the_culprit() {
	list_samples out.data.[0-9]*
	assert_between "$(count_in watchdog compact_the_log)" 1 1000 "the culprit's samples"
	assert_between "$(count_in watchdog control_motors)" 20 1000 "the loop's samples"
}

# On a busy machine, any round could miss a deadline on the wall clock, and push the dump out.
put_the_deadline_on_cpu_time() {
	need_tool cc
	cc -shared -fPIC -o cpu_timer.so -x c - <<-'END'
		#include <signal.h>
		#include <sys/time.h>
		#include <time.h>

		int setitimer(int which, const struct itimerval *value, struct itimerval *old)
		{
			const struct itimerspec due = { .it_value.tv_nsec = value->it_value.tv_usec * 1000 };
			static timer_t timer;
			static int calls;

			if (!calls++)
				timer_create(CLOCK_THREAD_CPUTIME_ID, NULL, &timer);
			return timer_settime(timer, 0, &due, NULL);
		}
	END
}

the_watchdog_example_dumps_a_missed_deadline() {
	need_perf_events
	put_the_deadline_on_cpu_time
	expect_status 0 env LD_PRELOAD=./cpu_timer.so ASAN_OPTIONS=verify_asan_link_order=0 \
		"$EXAMPLES/watchdog" out.data
	assert_contains stdout '^missed a deadline: the last [0-9.]+ s are in out.data.20'
	assert_absent out.data
	for_each_perf blames_the_culprit
}

empty_dumps_displace_nothing() {
	steer "${record[@]}" "${each_fault[@]}" --switch-output=0.02s --switch-max-files 1 -- \
		"${faulter[@]}" touch 500 wait 2>log
	wait_until has_dated_files 1
	await_ticks "$steered" 15
	let_it_end
	assert_contains log 'wrote.*out.data\.[0-9]'
	assert_lacks log 'out.data\.[0-9]+: 0 samples'
}

a_limited_dump_keeps_its_newest_part() {
	need_perf
	"${record[@]}" "${each_fault[@]}" "$@" -m 1024 --max-size 100K -- \
		bash -c "${faulter[*]} touch 30000; exec cat /dev/null"
	assert_between "$(stat -c %s out.data)" 80000 102400 "the file's size"
	perf script -i out.data -F comm | tail -n 1 >last
	assert_contains last cat
}

run_case empty_dumps_displace_nothing
run_case a_limited_dump_keeps_its_newest_part --writer write
run_case a_limited_dump_keeps_its_newest_part --writer uring
run_case nothing_happens_before_a_trigger
run_case a_lapped_ring_names_the_dead --writer uring
run_case a_lapped_ring_names_the_dead --writer write -z
run_case it_fires_many_times_and_last_into_the_file
[[ ${LONG:-} != 1 ]] || run_case it_fires_many_times_and_last_into_the_file -z
run_case the_window_is_in_seconds
run_case a_clocks_period_sizes_the_rings_as_its_frequency
run_case events_keep_their_samples
run_case names_come_back_after_an_overflow
run_case old_processes_keep_their_names
run_case the_watchdog_example_dumps_a_missed_deadline
