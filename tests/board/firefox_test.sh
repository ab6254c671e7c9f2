#!/bin/bash
# SPDX-License-Identifier: MIT
# A timeline of the whole system, with the scheduler's and the interrupts' tracepoints.
. tests/support/guest.sh

# timeline_of FILE FLAG... leaves its markers in the file `markers`, a line each.
timeline_of() {
	"$PERFRING" convert --to firefox -i "$@" -o out.json --symfs "$BOARD_BUILD/tests/programs"
	jq -e -L "$TOP/tests/support" 'include "firefox"; suits_perfetto' out.json
	jq -c -L "$TOP/tests/support" 'include "firefox"; markers' out.json >markers
}

longest_wait() {
	jq -sc 'map(select(.name == "blocked" and (.stack // "" | contains(";control_step;")))) |
		max_by(.endTime - .startTime)' markers
}

a_stall_has_its_waker_also_when_it_is_cut_out() {
	local wait window

	use_board arm
	need_tool jq
	in_guest --icount --pmu <<-'END'
		mount -t tracefs nodev /sys/kernel/tracing
		"$PERFRING" record -q --sched -o whole.data -- "$PROGRAMS/control_loop" held
	END
	timeline_of whole.data
	assert_contains markers '"name":"interrupts".*"interrupt":"irq [0-9]+ arch_timer"'
	assert_contains markers '"name":"blocked".*"waker":"irq [0-9]+ arch_timer"'
	assert_lacks markers '"name":"(sched|irq):'
	wait=$(longest_wait)
	assert_contains <(echo "$wait") '"priority":-?[0-9]+,"waker":"control_loop \([0-9]+\)"'

	window=$(jq -r '"\(.startTime - 2) \(.endTime + 2)"' <<<"$wait" |
		awk '{ printf "%.6f,%.6f", $1 / 1000, $2 / 1000 }')
	timeline_of whole.data --time "$window"
	assert_equal "$(longest_wait)" "$wait" "the wait, in a part of the timeline,"
	"$PERFRING" convert --to perf -i whole.data --time "$window" -o cut.data
	timeline_of cut.data
	assert_equal "$(longest_wait)" "$wait" "the wait, in a part of the recording,"
}

run_case a_stall_has_its_waker_also_when_it_is_cut_out
