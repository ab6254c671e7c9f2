#!/bin/bash
# SPDX-License-Identifier: MIT
# Programs that use <perfring/profiler.h>, judged by stock perf.
. tests/support/test.sh
. tests/support/judge.sh

# holds_the_window PID LAST_NUMBER STACKS
holds_the_window() {
	ask_perf script out.data.[0-9]* -G -F trace:tid,time,event,trace -F sw:tid,time,event
	assert_equal "$(awk '{ print $1 }' stdout | sort -u)" "$1" "the sampled threads"
	sed -n 's/.*number=\([0-9]*\).*/\1/p' stdout >numbers
	seq "$(head -n 1 numbers)" "$2" | cmp - numbers
	assert_between "$(awk 'NR == 1 { first = $2 + 0 } END { print $2 - first }' stdout)" 0 0.401 \
		"the dump's span"
	assert_between "$(awk -F 'earlier=' '{ split($1, word, " ") } NF > 1 && !time { time = $2 / 1e9 }
		END { print word[2] - time }' stdout)" 0.3999 1000 "the age of the newest record left out"
	[[ $3 == unwind ]] || return 0
	ask_perf script out.data.[0-9]* -F trace:event -F sw:event,ip,sym
	assert_between "$(grep -A1 ' work$' stdout | grep -c ' main$')" 1 1000 "the stacks through main"
}

a_dump_has_its_whole_window() {
	local pid last is_cut may_lose_samples=1

	need_perf_events
	expect_status 0 "$PROGRAMS/sdk_profiler" "$1" "$2" out.data
	read -r pid last is_cut <stdout
	assert_equal "$is_cut" 0 "the note of a cut window"
	assert_absent out.data
	for_each_perf holds_the_window "$pid" "$last" "$2"
}

shows_the_late_frame() {
	ask_perf script out.data.[0-9]* -G -F trace:event,trace -F sw:event,ip,sym
	assert_contains stdout 'camera:frame: +number=250'
	assert_contains stdout ' refocus$'
}

the_example_dumps_a_late_frame() {
	need_perf_events
	expect_status 0 "$EXAMPLES/flight_recorder" out.data
	assert_empty stderr
	for_each_perf shows_the_late_frame
}

a_program_links_only_the_parts_that_it_asks_for() {
	need_tool cc nm
	cc -O2 -c -I"$TOP/sdk/include" -I"$BUILD/include" "$TOP/examples/flight_recorder.c"
	nm -u flight_recorder.o >named
	assert_contains named perfring_flight_init
	assert_lacks named 'perfring_(compressor|rotation|add_events|add_command)'
}

the_command_says_what_window_fits() {
	need_perf_events
	expect_status 0 "$PERFRING" record --call-graph unwind -F 20000 --window 4000000 -o out.data -- true
	assert_contains stderr 'allows a window of about [0-9.]+ seconds, not 4000000$'
	assert_contains stderr 'memory was short, so a dump could hold about [0-9.]+ seconds'
}

run_case a_dump_has_its_whole_window own fp
run_case a_dump_has_its_whole_window own unwind
run_case a_dump_has_its_whole_window caller unwind
run_case the_example_dumps_a_late_frame
run_case a_program_links_only_the_parts_that_it_asks_for
run_case the_command_says_what_window_fits
