# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Judges of what timers record. Source test.sh or guest.sh first, and judge.sh.

# ms_in FUNCTION FILE, by perfring's report. Without a name, all of the time.
ms_in() {
	"$PERFRING" report --json --sort symbol -i "$2" | jq --arg name "$1" \
		'[.events[0].rows[] | select($name == "" or .symbol == $name).period] | (add // 0) / 1e6'
}

# has_the_examples_stacks FILE: a second of work, split three to one, under main and the C library.
has_the_examples_stacks() {
	local heavy light

	ask_perf script "$1" -G -F period,ip,sym
	read -r heavy light < <(awk '{ ms[$3] += $1 / 1e6 }
		END { printf "%d %d\n", ms["heavy"], ms["light"] }' stdout)
	assert_split "$heavy" "$light"
	ask_perf script "$1" -F ip,sym --no-inline
	fold_stacks | grep -E '^(heavy|light) ' >stacks
	assert_equal "$(count_lines stacks '^(heavy|light) main .* _start $')" "$(wc -l <stacks)" \
		"the number of whole stacks"
	assert_between "$(ms_in '' "$1")" 980 1500 "the ms in all"
}

# has_callers_on_each_stack FILE, of the scene "stacks".
has_callers_on_each_stack() {
	ask_perf script "$1" -F ip,sym --no-inline
	fold_stacks | grep '^work ' >stacks
	assert_contains stacks '^work coroutine '
	assert_contains stacks '^work work_in_handler '
	assert_equal "$(count_lines stacks '^work (coroutine|work_in_handler) ')" "$(wc -l <stacks)" \
		"the number of stacks with a caller"
}
