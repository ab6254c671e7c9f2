#!/bin/bash
# SPDX-License-Identifier: MIT
# Each rotated file stands alone in stock perf, and together they have each sample once.
. tests/support/test.sh
. tests/support/judge.sh
. tests/support/faulter.sh

readonly record=("$PERFRING" record -o out.data)

assert_only_dated_files() {
	assert_equal "$(find . -name '*out.data*' | grep -cvE '^\./out\.data\.20[0-9]{14}$' || true)" 0 \
		"the number of files with no date"
}

has_every_fault() {
	list_samples out.data.*
	assert_equal "$lost" 0 "the number of drops"
	assert_count faulter touch 6000
	assert_count worker touch 3000
	assert_count faulter leave 3000
	assert_count newcomer leave 3000
	assert_equal "$(awk '/perf-[0-9]+\.map/ { n[$4]++ } END { for (map in n) print n[map] }' samples)" \
		6000 "the count in each list of JIT code"
	assert_lacks samples '\(\[unknown\]\)'
	assert_none_repeats
	assert_contains log ": $(wc -l <samples) samples, 0 lost"
}

# Each kind of task outlasts a file, so that the next must name it anew.
files_stand_alone_and_add_up() {
	need_perf_events
	cp "$PROGRAMS/faulter" newcomer
	"${record[@]}" "${each_fault[@]}" -m 1M "$@" -- "$PROGRAMS/faulter" touch 3000 thread 3000 \
		jit 3000 fork jit 3000 leave 3000 exec ./newcomer leave 3000 end touch 3000 2>log
	has_dated_files 3 || fail "there are too few files" log
	assert_only_dated_files
	for_each_perf has_every_fault
}

has_faults() {
	list_samples out.data.*
	assert_count faulter touch "$1"
}

default_rings_keep_both_size_and_samples() {
	local file

	need_perf_events
	(($(ulimit -l | sed 's/unlimited/9999999/') >= 3072 * $(nproc --all))) ||
		skip_optional "ulimit -l leaves the rings too small for a burst"
	"${record[@]}" "${each_fault[@]}" --switch-output=200K -- "$PROGRAMS/faulter" touch 30000
	for file in $(compgen -G 'out.data.*' | sort | head -n -1); do
		assert_between "$(stat -c %s "$file")" 204800 208000 "the size of $file"
	done
	has_dated_files 5
	for_each_perf has_faults 30000
}

splits_at_the_signal() {
	local files=(out.data.*)

	assert_equal ${#files[@]} 2 "the number of files"
	list_samples "${files[0]}"
	assert_count faulter touch 500
	assert_count faulter leave 0
	list_samples "${files[1]}"
	assert_count faulter touch 0
	assert_count faulter leave 700
}

a_signal_starts_the_next_file() {
	steer "${record[@]}" "${each_fault[@]}" --switch-output "$@" -- \
		"$PROGRAMS/faulter" touch 500 wait leave 700
	wait_until test -e out.data
	kill -USR2 "$steered"
	wait_until has_dated_files 1
	let_it_end
	for_each_perf splits_at_the_signal
}

# A file's time starts with its first sample, so a pause makes neither empty files nor tiny ones.
time_starts_the_next_file() {
	local files

	steer "$PROGRAMS/faulter" touch 1 leave 1 wait wait touch 500 wait leave 700 wait
	proceed
	attach --switch-output=0.05s
	for files in 1 2; do
		# So no tick can fall into the burst.
		pause "$recorder"
		proceed
		kill -CONT "$recorder"
		wait_until has_dated_files $files
		await_ticks "$recorder" 4
	done
	for_each_perf splits_at_the_signal
	detach
}

ends_with_leave() {
	list_samples out.data.*
	assert_count faulter leave 100
}

only_the_newest_are_kept() {
	need_perf_events
	touch out.data.keep
	"${record[@]}" "${each_fault[@]}" --switch-output=40K --switch-max-files 3 -- \
		"$PROGRAMS/faulter" touch 10000 leave 100
	rm out.data.keep
	assert_equal "$(compgen -G 'out.data*' | wc -l)" 3 "the number of files"
	for_each_perf ends_with_leave
}

agrees_with_the_summary() {
	list_samples out.data.*
	assert_contains log ": $(wc -l <samples) samples"
}

# At 106K, the third file has no room for its head.
the_size_limit_is_for_all_files() {
	need_perf_events
	"${record[@]}" "${each_fault[@]}" --switch-output=50K --max-size "$1K" -- \
		"$PROGRAMS/faulter" touch 10000 2>log
	assert_between "$(cat out.data.* | wc -c)" $((($1 - 10) * 1024)) $(($1 * 1024)) "the size"
	assert_only_dated_files
	for_each_perf agrees_with_the_summary
}

names_some() {
	list_samples out.data.*
	assert_between "$(count_in faulter touch)" 500 10000 "the number of samples"
}

a_failed_write_leaves_whole_files() {
	need_perf_events
	expect_status 1 prlimit --fsize=100000 "${record[@]}" "${each_fault[@]}" --switch-output=200K \
		"$@" -- "$PROGRAMS/faulter" touch 10000
	assert_contains stderr 'too large|size limit'
	assert_only_dated_files
	for_each_perf names_some
}

a_folder_that_has_gone_is_named() {
	local status=0

	mkdir gone
	steer "$PERFRING" record -o gone/out.data --switch-output -- "$PROGRAMS/faulter" wait 2>log
	wait_until test -e gone/out.data
	rm -r gone
	kill -USR2 "$steered"
	wait "$steered" || status=$?
	assert_equal $status 1 "the status"
	assert_contains log 'gone/out.data: No such file'
}

run_case files_stand_alone_and_add_up --switch-output=60K --writer uring
run_case files_stand_alone_and_add_up --switch-output=60K --writer write -e dummy:u
run_case files_stand_alone_and_add_up --switch-output=16K -z
run_case default_rings_keep_both_size_and_samples
run_case a_signal_starts_the_next_file
run_case time_starts_the_next_file
run_case only_the_newest_are_kept
run_case the_size_limit_is_for_all_files 106
[[ ${LONG:-} != 1 ]] || run_case the_size_limit_is_for_all_files 130
run_case a_failed_write_leaves_whole_files --writer uring
run_case a_failed_write_leaves_whole_files --writer write
run_case a_folder_that_has_gone_is_named
