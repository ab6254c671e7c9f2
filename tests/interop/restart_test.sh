#!/bin/bash
# SPDX-License-Identifier: MIT
# A series across crashes and restarts, recorders that meet on one path, and outputs that go away.
. tests/support/test.sh
. tests/support/judge.sh
. tests/support/faulter.sh

readonly faulter=$PROGRAMS/faulter
readonly record=("$PERFRING" record -o out.data)
readonly rotating=(--switch-output=1M)

# run FAULTS FLAG...
run() {
	need_perf_events
	expect_status 0 "${record[@]}" "${each_fault[@]}" "${@:2}" -- "$faulter" leave "$1"
}

leaves_in() {
	"$PERFRING" script -i "$1" -F ip,sym 2>/dev/null | grep -cw leave || true
}

has_leaves() {
	(($(leaves_in out.data) == $1))
}

kill_recorder() {
	kill -KILL "$steered"
	wait "$steered" || true
	echo >&"$go"
	rm go said
}

# crash FAULTS FLAG... kills the recorder once its file has them.
crash() {
	steer "${record[@]}" "${each_fault[@]}" "${@:2}" -- "$faulter" leave "$1" wait
	wait_until has_leaves "$1"
	kill_recorder
}

# crash_at_once FLAG... leaves a file that has a process's maps and no samples.
crash_at_once() {
	# shellcheck disable=SC2016 # The command's own variable.
	expect_status 137 "${record[@]}" -e dummy:u "$@" -p $$ -- sh -c '
		until [ "$("$PERFRING" script -i out.data --show-mmap-events | wc -l)" -gt 0 ]; do :; done
		kill -KILL $PPID'
}

# assert_series COUNT...: the faults in each dated file that has any, in the order of their names.
assert_series() {
	local file counts=()

	need_perf
	for file in out.data.[0-9]*; do
		counts+=("$(perf script -i "$file" -F ip,sym 2>/dev/null | grep -cw leave || true)")
	done
	assert_equal "$(printf '%s\n' "${counts[@]}" | grep -vx 0 | xargs)" "$*" "the series"
}

the_file_of_a_crash_survives() {
	crash 11 "${rotating[@]}" "$@"
	crash 12 "${rotating[@]}" "$@"
	run 13 "${rotating[@]}" "$@"
	assert_series 11 12 13
}

# The kill came while one file was synced, and the next was written under its hidden name.
both_files_of_a_crash_survive() {
	run 12
	mv out.data .out.data.part
	run 11
	run 13 "${rotating[@]}"
	assert_series 11 12 13
	assert_absent .out.data.part
}

# A flight recorder's last dump has no date until the next start.
the_limit_spans_runs() {
	local faults

	for faults in 11 12 13 14 15; do
		run $faults "$1" --switch-max-files 2
	done
	assert_series "${@:2}"
}

a_clock_that_went_back_keeps_the_order() {
	run 11
	mv out.data out.data.2399123123595999
	run 12 "${rotating[@]}" --switch-max-files 2
	assert_series 11 12
	run 13 "${rotating[@]}" --switch-max-files 2
	assert_series 12 13
	assert_equal "$(echo out.data.*)" 'out.data.2400010100000000 out.data.2400010100000001'
}

a_crash_loop_pushes_out_no_good_file() {
	local flags=("${rotating[@]}" --switch-max-files 2 "$@")

	run 11 "${flags[@]}"
	run 12 "${flags[@]}"
	for _ in 1 2 3; do
		crash_at_once "${flags[@]}"
	done
	: >out.data
	crash_at_once "${flags[@]}"
	assert_series 11 12
	assert_between "$(compgen -G 'out.data.*' | wc -l)" 2 3 "the number of dated files"
	run 13 "${flags[@]}"
	assert_series 12 13
}

# No limit was asked for, but they would add up to the cap.
empty_files_do_not_pile_up_on_a_tmpfs() {
	local folder

	[[ $(stat -fc %T /dev/shm) == tmpfs && -w /dev/shm ]] || skip_optional "/dev/shm is no tmpfs"
	need_perf_events
	folder=$(mktemp -d -p /dev/shm)
	for _ in 1 2 3; do
		"$PERFRING" record -e dummy:u "${rotating[@]}" -o "$folder/out.data" true || true
	done
	mv "$folder" left
	assert_equal "$(compgen -G 'left/out.data.*' | wc -l)" 1 "the number of files"
}

thousands_of_old_files_go_only_to_a_limit() {
	local old

	for old in out.data.200{1..3}0{1..5}{10..19}000000{10..29}; do
		echo unknown >"$old"
	done
	run 11 "${rotating[@]}"
	assert_equal "$(compgen -G 'out.data.*' | wc -l)" 3001 "the number of files"
	run 12 "${rotating[@]}" --switch-max-files 4
	assert_equal "$(echo out.data.200*)" 'out.data.2003051900000028 out.data.2003051900000029'
	assert_series 11 12
}

other_files_stay() {
	local name others=(out.data.old out.data.2001 out.data.2001010100000000.gz
		out.data.2001133100000000 out.data.2001023000000000 out.data.0000000000000000
		out.data.2001010125000000 out.data-2001010100000000 our.data.2001010100000000
		xout.data.2001010100000000 out.data.20010101000000000)

	for name in "${others[@]}"; do
		echo "$name" >"$name"
	done
	run 11 "${rotating[@]}" --switch-max-files 1
	run 12 "${rotating[@]}" --switch-max-files 1
	assert_equal "$(cat "${others[@]}" | xargs)" "${others[*]}"
	rm "${others[@]}"
	assert_series 12
}

a_failed_start_costs_no_file() {
	run 11 "${rotating[@]}"
	run 12 "${rotating[@]}"
	! "${record[@]}" "${rotating[@]}" --switch-max-files 1 -- ./missing || fail "it has started"
	assert_series 11 12
}

a_second_recorder_is_refused() {
	local second

	mkdir folder
	steer "${record[@]}" "${each_fault[@]}" "$@" -- "$faulter" wait leave 11
	for second in -q --overwrite "${rotating[@]}"; do
		expect_status 1 "$PERFRING" record -o folder/../out.data "$second" true
		assert_contains stderr "process $steered is already recording to folder/../out.data"
	done
	expect_status 0 "$PERFRING" record -o other.data true
	let_it_end
	assert_equal "$(leaves_in out.data*)" 11 "the first one's count"
	run 12 "$@"
}

# a_removed_output_is_an_error WHAT FLAG...
a_removed_output_is_an_error() {
	need_perf_events
	mkdir folder
	expect_status 1 "$PERFRING" record -o folder/out.data "${@:2}" -- rm -r "$1"
	assert_contains stderr 'its file was removed|folder/out.data: No such file'
}

a_replaced_output_is_an_error() {
	need_perf_events
	echo other >other
	expect_status 1 "${record[@]}" -- mv other out.data
	assert_contains stderr 'its file was removed'
	assert_equal "$(<out.data)" other
}

an_emptied_output_is_an_error() {
	need_perf_events
	# shellcheck disable=SC2016 # The command's own variable.
	expect_status 1 "${record[@]}" -- sh -c '
		until "$0" script -i out.data 2>/dev/null | grep -q .; do :; done
		: >out.data' "$PERFRING"
	assert_contains stderr 'its file was emptied'
}

a_folder_that_holds_no_files_is_refused_at_the_start() {
	need_perf_events
	expect_status 1 "$PERFRING" record --overwrite -o /proc/out.data -- touch ran
	assert_contains stderr 'cannot write /proc/out.data'
	assert_absent ran
}

# As logrotate does with "create".
a_series_dates_no_other_programs_file() {
	need_perf_events
	expect_status 1 "${record[@]}" "${rotating[@]}" -- sh -c 'mv out.data moved; echo other >out.data'
	assert_contains stderr 'put a file in the place of out.data'
	assert_equal "$(echo out.data*)" out.data
	assert_equal "$(<out.data)" other
	expect_status 0 "$PERFRING" info -i moved
}

# As logrotate does with "copytruncate".
an_emptied_file_of_a_series_is_an_error() {
	need_perf_events
	# shellcheck disable=SC2016 # The command's own variable.
	expect_status 1 "${record[@]}" "${rotating[@]}" -- sh -c '
		until "$0" info -i out.data >/dev/null 2>&1; do :; done
		: >out.data' "$PERFRING"
	assert_contains stderr 'has emptied out.data'
	assert_equal "$(echo out.data*)" out.data
}

a_bad_path_is_named() {
	need_perf_events
	touch plain
	mkdir folder
	expect_status 1 "$PERFRING" record "$1" -o missing/x true
	assert_contains stderr 'missing/x: No such file or directory'
	expect_status 1 "$PERFRING" record "$1" -o plain/x true
	assert_contains stderr 'plain/x: Not a directory'
	! "$PERFRING" record "$1" -o folder true 2>stderr || fail "a folder is taken"
	assert_contains stderr 'folder(: Is a directory| is no plain file)'
	! "$PERFRING" record "$1" -o "$(printf '%0300d' 0)" true 2>stderr || fail "the name is taken"
	assert_contains stderr 'name too long|no room for a date'
}

run_case the_file_of_a_crash_survives --checkpoint 0.02
run_case both_files_of_a_crash_survive
run_case the_limit_spans_runs "${rotating[@]}" 14 15
run_case the_limit_spans_runs --overwrite 13 14
run_case a_clock_that_went_back_keeps_the_order
run_case a_crash_loop_pushes_out_no_good_file
run_case a_crash_loop_pushes_out_no_good_file -z
run_case empty_files_do_not_pile_up_on_a_tmpfs
run_case thousands_of_old_files_go_only_to_a_limit
run_case other_files_stay
run_case a_failed_start_costs_no_file
for mode in -q --overwrite "${rotating[@]}"; do
	run_case a_second_recorder_is_refused "$mode"
	run_case a_removed_output_is_an_error folder "$mode"
	run_case a_bad_path_is_named "$mode"
done
run_case a_removed_output_is_an_error folder/out.data
run_case a_removed_output_is_an_error folder/out.data "${rotating[@]}"
run_case a_replaced_output_is_an_error
run_case an_emptied_output_is_an_error
run_case a_folder_that_holds_no_files_is_refused_at_the_start
run_case a_series_dates_no_other_programs_file
run_case an_emptied_file_of_a_series_is_an_error
