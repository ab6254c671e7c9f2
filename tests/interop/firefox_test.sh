#!/bin/bash
# SPDX-License-Identifier: MIT
# What a timeline holds. tests/readers/firefox_test.sh gives it to the viewer's own code.
# shellcheck disable=SC2016 # The variables in single quotes are jq's.
. tests/support/test.sh

readonly odd='a"\\x0a\xffé{marker.name}'

ask() {
	jq -rc -L "$TOP/tests/support" "include \"firefox\"; $1" out.json
}

export_timeline() {
	need_tool jq
	expect_status 0 "$PERFRING" convert --to firefox -o out.json "$@"
	iconv -f UTF-8 -t UTF-8 out.json >/dev/null
	assert_equal "$(ask suits_perfetto)" true "whether it suits Perfetto"
}

markers_of() {
	ask "markers | select(.data.type == \"$1\") |
		\"\\(.tid) \\(.name) \\(.startTime)-\\(.endTime) \\(.category) \\(.data | del(.type))\""
}

counter_values() {
	ask '[.counters[0].samples | foreach rows as $row (0; . + $row.count; "\($row.time):\(.)")] | join(" ")'
}

each_kind_is_in_its_place() {
	"$PROGRAMS/sdk_timeline_recording" | export_timeline -i -
	assert_equal "$(ask '.threads[] | "\(.pid) \(.tid) \(.processName) \(.name)"')" \
		"10 10 control control"$'\n'"10 11 control $odd" "the threads"
	assert_equal "$(ask '[.meta.interval, (samples | [.tid, .time])]')" \
		'[2,[10,111],[10,160],[11,120]]' "the samples"
	diff - <(markers_of Span) <<-END
		10 cycle 110-142 Missed deadline {"argument":7,"deadline":1,"overrun":31}
		10 $odd 110-141 Span {"argument":"-9223372036854775808"}
		10 cycle 150-160 Span {"argument":8,"deadline":20,"unfinished":true}
	END
	diff - <(markers_of State | grep -v unknown) <<-END
		10 running 100-112 Running {}
		10 blocked 112-140 Blocked {}
		10 running 140-160 Running {"unfinished":true}
		11 running 112-140 Running {}
		11 runnable 140-160 Runnable {"preempted":true,"unfinished":true}
	END
	assert_equal "$(markers_of perfring:end)" '10 perfring:end 101-101 Record {"name":"earlier"}'
	assert_contains stderr '1 span'
	assert_equal "$(ask 'markers | select(.name == "radio:packet") | .data |
		"\(.type) \(.type_) \(.levels) \(.text)"')" "radio:packet 18446744073709551615 [-1,2] $odd"
	assert_equal "$(markers_of Counter | tail -1)" '11 depth 102-102 Counter {"value":5}'
	assert_equal "$(counter_values)" "102:0 102:5 130:5 130:-2" "the counter"
}

a_stall_is_cut_out() {
	"$PROGRAMS/sdk_timeline_recording" >perf.data
	export_timeline --time 0.115,0.135 --comms control
	assert_equal "$(ask '[.meta.profilingStartTime, (.meta.profilingEndTime | floor)]')" '[115,135]'
	assert_equal "$(ask '[samples] | length')" 0 "the number of samples"
	assert_equal "$(ask '[markers | "\(.tid):\(.startTime)-\(.endTime)"] | join(" ")')" \
		"10:110-142 10:110-141 10:112-140 10:130-130" "the markers"
	assert_equal "$(counter_values)" "115:0 115:5 130:5 130:-2" "the counter"
	export_timeline --tid 99
	assert_contains stderr 'the filters match none'
}

losses_are_visible() {
	"$PROGRAMS/sdk_timeline_recording" lossy >perf.data
	export_timeline
	assert_contains stderr '12 records were lost'
	assert_equal "$(ask .meta.product)" 'perfring: cpu-clock, 12 records lost'
	assert_equal "$(ask '.threads[-1] | [.name, (.markers.endTime[] | floor)]')" '["[lost records]",170]'
	assert_equal "$(ask '[markers | select(.data.type == "State").name] | unique')" '["unknown"]'

	# The ring could tell of it only after the window.
	"$PERFRING" convert --to perf --time 0.150,0.165 -o cut.data
	assert_equal "$("$PERFRING" info --json -i cut.data | jq .lost)" 12 "the loss in a cut"
}

# Each stack has the weight that it has when folded.
stacks_agree() {
	"$PERFRING" convert --to folded "$@" | sed 's/^[^;]*;//' |
		awk '{ w = $NF; sub(/ [0-9]+$/, ""); n[$0] += w } END { for (s in n) printf "%s %.0f\n", s, n[s] }' |
		sort >stacks
	export_timeline "$@"
	ask '(if .threads[0].samples.weightType == "tracing-ms" then 1e6 else 1 end) as $unit |
		[samples] | group_by(.stack)[] | "\(.[0].stack) \(map((.weight // 1) * $unit | round) | add)"' |
		sort | diff stacks -
}

stacks_are_the_folded_ones() {
	need_perf_events
	"$PERFRING" record -q -g -e cpu-clock/period=1000000/,page-faults/freq=997/ -- "$PROGRAMS/split" 40
	stacks_agree
	assert_contains stacks ';main;outer;heavy [0-9]+$'
	assert_contains stderr 'samples of other events are left out'
	stacks_agree --event page-faults
}

cut_and_deferred_stacks_agree_too() {
	need_perf_events
	"$PROGRAMS/sdk_odd_recording" newer >perf.data
	stacks_agree
	assert_contains stacks ';'
	"$PERFRING" record -q --call-graph dwarf,16 -c 1000000 -- "$PROGRAMS/split" 20
	stacks_agree
	assert_contains stacks '^\[truncated\];'
}

unsampled_time_has_a_track() {
	need_perf_events
	"$PERFRING" record -q -F 100 -- sh -c 'for i in $(seq 40); do /bin/true; done'
	stacks_agree
	assert_equal "$(ask '.threads[-1].name')" '[unsampled]' "the last track"
}

waits_are_the_off_cpu_reports() {
	need_perf_events
	"$PERFRING" record -q --off-cpu -- "$PROGRAMS/sleepy"
	export_timeline --comms sleepy
	assert_between "$(ask '[markers | select(.name == "blocked" and .endTime - .startTime >= 29)] | length')" 10 30
	assert_between "$(ask '[markers | select(.name == "blocked") | .endTime - .startTime] | add * 1e6 | round' |
		awk -v reported="$("$PERFRING" report --off-cpu --json | jq '.threads[0].waiting.total_ns')" \
			'{ print $1 - reported }')" -1000 1000 "the difference from the report, in ns,"
	"$PERFRING" convert --to folded --off-cpu >stacks
	! grep -q wait_for_sensor stacks ||
		assert_contains <(ask 'markers | select(.name == "blocked").stack') ';main;wait_for_sensor;'
}

flags_that_do_not_fit_are_refused() {
	expect_status 2 "$PERFRING" convert --to firefox --off-cpu
	expect_status 2 "$PERFRING" convert --to firefox --time 1,2 --time 3,4
	assert_contains stderr 'at most one --time'
	expect_status 2 "$PERFRING" convert --to firefox --event a --event b
}

run_case each_kind_is_in_its_place
run_case a_stall_is_cut_out
run_case losses_are_visible
run_case stacks_are_the_folded_ones
run_case cut_and_deferred_stacks_agree_too
run_case unsampled_time_has_a_track
run_case waits_are_the_off_cpu_reports
run_case flags_that_do_not_fit_are_refused
