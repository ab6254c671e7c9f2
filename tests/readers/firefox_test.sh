#!/bin/bash
# SPDX-License-Identifier: MIT
# The Firefox Profiler's own code, through Mozilla's command line, reads our timelines.
. tests/support/test.sh

viewer() {
	PATH=$PERFRING_CACHE/firefox-profiler/bin:$PATH PROFILER_CLI_SESSION_DIR=$PWD/s profiler-cli "$@"
}

# load FLAG... converts, and leaves the viewer's daemon running until the case ends.
load() {
	need_tool jq
	[[ -x $PERFRING_CACHE/firefox-profiler/bin/profiler-cli ]] ||
		skip "ci/bootstrap test-readers fetches profiler-cli"
	"$PERFRING" convert --to firefox -o out.json "$@"
	trap 'viewer stop --all' EXIT
	# It has no image to ask about. If it did ask, it would be of this machine alone.
	viewer load out.json --symbol-server http://127.0.0.1:9 2>stderr ||
		assert_contains stderr 'did not become ready'
	# It gives its daemon only half a second to start.
	wait_until viewer status
}

# answer FILTER COMMAND...
answer() {
	viewer "${@:2}" --json | jq -rc "$1"
}

it_finds_spans_states_records_and_counters() {
	"$PROGRAMS/sdk_timeline_recording" >perf.data
	load
	assert_equal "$(answer '[.threads[].tid] | sort' thread list)" '[10,11]' "the threads"
	assert_equal "$(answer '.flatMarkers[] | [.name, .start, .duration, (.fields[] | .key, .value)]' \
		thread markers --thread t-0 --list --category 'Missed deadline')" \
		'["cycle",10,32,"argument",7,"deadline",1,"overrun",31]' "the late span"
	assert_equal "$(answer '.flatMarkers[] | [.start, .duration]' \
		thread markers --thread t-0 --list --category Blocked)" '[12,28]' "the wait"
	assert_equal "$(answer '.flatMarkers[].label' thread markers --thread t-1 --list --category Record)" \
		'type=18446744073709551615 levels=-1,2 text=a"\\x0a\xffé{marker.name}' "the record"
}

it_shows_the_range_that_was_cut_out() {
	"$PROGRAMS/sdk_timeline_recording" >perf.data
	load --time 0.115,0.128
	assert_equal "$(answer '[.name, (.context.rootRange[] | floor), .overTime[-1].value]' counter info c-0)" \
		'["depth",115,128,5]' "the counter, the range and the value"
}

it_shows_losses() {
	"$PROGRAMS/sdk_timeline_recording" lossy >perf.data
	load
	viewer profile info >stdout
	assert_contains stdout '12 records lost'
	assert_equal "$(answer '.flatMarkers[].name' thread markers --thread t-2 --list)" 'lost records'
}

it_finds_the_reports_samples() {
	local name

	need_perf_events
	"$PERFRING" record -q -g -c 1000000 -- "$PROGRAMS/split" 80
	load
	for name in heavy light; do
		assert_equal "$(answer ".functions[] | select(.nameWithLibrary == \"split!$name\").selfSamples" \
			thread functions --thread t-0)" \
			"$("$PERFRING" report --json | jq ".events[0].rows[] | select(.symbol == \"$name\").samples")" \
			"the number of samples in $name"
	done
}

it_weighs_by_period() {
	need_perf_events
	"$PERFRING" record -q -e page-faults -F 997 -- "$PROGRAMS/split" 10
	load
	assert_equal "$(answer '[.functions[].selfSamples] | add' thread functions --thread t-0)" \
		"$("$PERFRING" script -F period -G | awk '{ n += $1 } END { print n }')" "the number of faults"
}

it_finds_where_a_thread_waited() {
	need_perf_events
	"$PERFRING" record -q --off-cpu -- "$PROGRAMS/sleepy"
	"$PERFRING" convert --to folded --off-cpu >stacks
	grep -q wait_for_sensor stacks || skip_optional "this user may not sample the kernel"
	load
	viewer marker stack "$(answer '.flatMarkers[-1].handle' \
		thread markers --thread t-0 --list --category Blocked --min-duration 29)" >stdout
	assert_contains stdout 'sleepy!wait_for_sensor'
}

run_case it_finds_spans_states_records_and_counters
run_case it_shows_the_range_that_was_cut_out
run_case it_shows_losses
run_case it_finds_the_reports_samples
run_case it_weighs_by_period
run_case it_finds_where_a_thread_waited
