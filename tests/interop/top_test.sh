#!/bin/bash
# SPDX-License-Identifier: MIT
# top in a pseudo-terminal, whose screen tmux keeps, and with none.
# shellcheck disable=SC2016 # Variables in single quotes are for the terminal's shell.
. tests/support/test.sh

terminal() {
	tmux -S socket "$@"
}

# Starts a shell with job control. Unlike bash, dash leaves a terminal's modes as a job left them.
open_terminal() {
	need_tool tmux dash
	trap 'terminal kill-server; jobs -p | xargs -r kill -KILL 2>/dev/null || true' EXIT
	PS1='ready> ' terminal -u -f /dev/null new-session -d -x 80 -y 24 dash -i
	shows '^ready>'
	tty=$(terminal display-message -p '#{pane_tty}')
	modes=$(stty -g -F "$tty")
}

on_screen() {
	terminal capture-pane -p >screen
	grep -aqE -e "$1" screen
}

off_screen() {
	! on_screen "$1"
}

shows() {
	(wait_until on_screen "$1") || fail "the screen is this" screen
}

hides() {
	(wait_until off_screen "$1") || fail "the screen is this" screen
}

press() {
	terminal send-keys -- "$@"
}

# start_top WORDS [BEFORE] leaves top's pid in a file.
start_top() {
	printf 'echo $$ >pid; exec "$PERFRING" top %s\n' "$1" >start
	press "${2:-} dash start" Enter
}

has_its_modes() {
	[[ $(stty -g -F "$tty") == "$modes" ]]
}

has_other_modes() {
	! has_its_modes
}

is_gone() {
	! kill -0 "$1" 2>/dev/null
}

# ends_with STATUS
ends_with() {
	wait_until is_gone "$(<pid)"
	has_its_modes || fail "the terminal's modes were not restored"
	press 'echo "status $?"' Enter
	shows "status $1\$"
}

samples_shown() {
	terminal capture-pane -p | sed -nE '1s/.*: ([0-9]+) samples.*/\1/p'
}

shows_over() {
	(($(samples_shown) + 0 > $1))
}

shows_under() {
	(($(samples_shown) + 0 < $1))
}

# has_the_split FILE
has_the_split() {
	assert_between "$(awk '$2 == "split" && $3 == "heavy" { print $1 }' "$1")" 65 85 heavy
	assert_between "$(awk '$2 == "split" && $3 == "light" { print $1 }' "$1")" 15 35 light
}

record_split() {
	need_perf_events
	"$PERFRING" record -q -g -e cpu-clock:u "$@" -- "$PROGRAMS/split" 400
}

watch_split() {
	need_perf_events
	open_terminal
	echo 'echo $$ >worker; exec "$PROGRAMS/split" 60000' >work
	start_top "-e cpu-clock:u $* -- dash work"
	shows ' split +heavy'
	has_other_modes
}

ticks_worked() {
	awk '{ print $14 }' "/proc/$(<worker)/stat"
}

has_worked_over() {
	(($(ticks_worked) > $1))
}

the_live_split_and_its_keys() {
	local paused

	watch_split -g -d 0.1
	shows '^delta, limit 0.5%$'
	press a
	shows '^accumulate'
	wait_until shows_over 600
	shows ' heavy +outer'
	has_the_split screen

	press Space
	shows ', paused$'
	paused=$(samples_shown)
	press g
	hides CALLERS
	wait_until has_worked_over $(($(ticks_worked) + 25))
	assert_equal "$(samples_shown)" "$paused" "the count in a pause"
	assert_lacks screen outer
	press Space g
	wait_until shows_over "$paused"
	shows ' heavy +outer'

	press d
	shows '^delta'
	wait_until shows_under "$paused"
	press q
	ends_with 0
}

the_first_refresh_does_not_wait() {
	watch_split -d 3600
}

# a_signal_restores_the_terminal SIGNAL STATUS
a_signal_restores_the_terminal() {
	need_perf_events
	"$PROGRAMS/split" 60000 &
	open_terminal
	start_top "-e cpu-clock:u -p $!" 'ulimit -c 0;'
	shows ' split +heavy'
	has_other_modes
	kill "-$1" "$(<pid)"
	ends_with "$2"
}

suspends_and_resumes() {
	watch_split -d 0.1
	for _ in 1 2; do
		press C-z
		shows Stopped
		has_its_modes
		press fg Enter
		wait_until has_other_modes
		hides Stopped
	done
	press q
	ends_with 0
}

ends_with_its_command() {
	need_perf_events
	open_terminal
	start_top "-e cpu-clock:u -- sh -c 'cat; $PROGRAMS/split 400; exit 3'"
	shows '^accumulate.*ended'
	ends_with 3
	has_the_split screen
}

events_limits_and_sizes() {
	"$PROGRAMS/sdk_top_recording" 50 >in.data
	open_terminal
	stty -F "$tty" rows 0 cols 0
	start_top '-i in.data'
	shows '^same 1/2: 150 samples \(75.0%\), 150 unresolved, 0 lost$'
	shows '^100.0 hot +\[unknown\]'
	press p
	shows '^same 2/2: 50 samples \(25.0%\)'
	wait_until has_cold_rows 19
	stty -F "$tty" rows 10 cols 40
	hides '.{40}' # stty sets the rows and the columns one after the other
	wait_until has_cold_rows 5
	stty -F "$tty" rows 24 cols 80
	press + + +
	shows 'limit 5%'
	hides cold
	press -
	shows '^  2.0 cold'
	press m
	shows '^\[same\]: 200 samples \(100.0%\)'
	shows '^ 75.0 hot'
	press q
	ends_with 0
}

has_cold_rows() {
	on_screen cold && [[ $(grep -c cold screen) == "$1" ]]
}

# a_silent_pipe STATUS ends by q or by damage. The keys come from /dev/tty.
a_silent_pipe() {
	record_split -o - >in.data
	# A round is shown once the next has ended, and a short recording has only one.
	printf 'D\0\0\0\0\0\10\0' >>in.data
	mkfifo fifo
	open_terminal
	start_top '-d 0.1 --accumulate -i - <fifo'
	exec 3>fifo
	cat in.data >&3
	shows ' split +heavy'
	press g
	hides CALLERS
	assert_lacks screen ended
	if (($1)); then
		printf '\1\1\1\1\0\0\0\0' >&3
		shows 'perfring: standard input: '
	else
		press q
	fi
	ends_with "$1"
}

a_file_gives_one_plain_table() {
	need_perf
	record_split -o in.data
	expect_status 0 "$PERFRING" top -i in.data -d 0.001
	assert_lacks stdout '[^ -~]'
	assert_equal "$(grep -c '^%SAMP IMAGE *FUNCTION *CALLERS$' stdout)" 1 "the number of tables"
	assert_contains stdout ": $(perf script -i in.data -G -F tid | wc -l) samples"
	assert_between "$(awk '$3 == "heavy" { print $1 }' stdout)" "$(perfs_share -0.06)" "$(perfs_share 0.06)"

	expect_status 0 "$PERFRING" top -i in.data -E 1 --no-callers
	assert_equal "$(tail -n +4 stdout | cut -c 7- | xargs)" "split heavy"
	expect_status 0 "$PERFRING" top -i in.data --percent-limit 50
	assert_lacks stdout light
	expect_status 1 "$PERFRING" top -i in.data --show-event cycles
	assert_contains stderr "named 'cycles'"
}

perfs_share() {
	perf report -i in.data --stdio --no-children -g none -s sym 2>/dev/null |
		awk -v add="$1" '$3 == "heavy" { print $1 + add }'
}

live_with_no_terminal() {
	need_perf_events
	expect_status 0 timeout 120 "$PERFRING" top -e cpu-clock:u -d 0.05 -- \
		sh -c '"$PROGRAMS/split" 600; until grep -q ^delta stdout; do sleep 0.05; done'
	assert_lacks stdout '[^ -~]|^[0-9]+$'
	assert_contains stdout '^delta'
	sed -n '/ended/,$p' stdout >whole
	has_the_split whole
}

hostile_names_stay_text() {
	local name=$'\e[2J\n\xff'

	need_perf_events
	cp "$PROGRAMS/split" "$name"
	"$PERFRING" record -q -e $'cpu-clock/name=\xc2\x9b/u' -o in.data -- "./$name" 80
	expect_status 0 "$PERFRING" top -i in.data
	assert_lacks stdout '[^ -~]'
	assert_contains stdout '\\x1b\[2J\\x0a\\xff +heavy'
	open_terminal
	start_top '-i in.data'
	shows '\\x1b\[2J\\x0a\\xff +heavy'
	shows '^\\u009b'
}

# peak_kib PROCESSES, each with an image of its own. Some 70000 fill the room for images.
peak_kib() {
	"$PROGRAMS/sdk_top_recording" "$1" >in.data
	start_top '--merge -i in.data' 'clear;'
	shows "^.same.: $((4 * $1)) samples"
	shows 'ended, [0-9]+ samples .* folded into other'
	shows '^ 75.0 hot'
	awk '/^VmHWM/ { print $2 }' "/proc/$(<pid)/status"
	press q
	ends_with 0
}

memory_stays_flat() {
	local few many

	! grep -q __asan_init "$PERFRING" || skip_optional "a sanitizer holds on to freed memory"
	open_terminal
	few=$(peak_kib 100000)
	many=$(peak_kib 300000)
	assert_between "$many" 1 $((few + 1024)) "the peak in KiB with three times the processes"
}

evicted_samples_are_counted() {
	"$PROGRAMS/sdk_top_recording" 20000 | "$PERFRING" top -d 3600 --merge --percent-limit 0 -i - |
		sed -n '/ended/,$p' >whole
	assert_contains whole ", $((20000 - $(grep -c ' cold' whole))) samples .* folded into other"
}

bad_usage() {
	expect_status 2 "$PERFRING" top "${@:2}"
	assert_contains stderr "$1"
}

run_case the_live_split_and_its_keys
run_case the_first_refresh_does_not_wait
run_case a_signal_restores_the_terminal TERM 0
run_case a_signal_restores_the_terminal ABRT 134
run_case suspends_and_resumes
run_case ends_with_its_command
run_case events_limits_and_sizes
run_case a_silent_pipe 0
run_case a_silent_pipe 1
run_case a_file_gives_one_plain_table
run_case live_with_no_terminal
run_case hostile_names_stay_text
run_case memory_stays_flat
run_case evicted_samples_are_counted
run_case bad_usage 'cannot go with' -i in.data -F 99
run_case bad_usage 'from 0 to 100' --percent-limit 101 -i in.data
