#!/bin/bash
# SPDX-License-Identifier: MIT
# Stock perf gives our events and programs the right names, and never a wrong one.
. tests/support/test.sh
. tests/support/judge.sh

# record_events FORM EVENTS, where FORM is file or pipe.
record_events() {
	local record=("$PERFRING" record -e "$2" -F 2000)

	need_perf_events
	if [[ $1 == file ]]; then
		"${record[@]}" -o out.data -- "$PROGRAMS/split" 40
	else
		"${record[@]}" -o - -- "$PROGRAMS/split" 40 >out.data
	fi
}

# Where kernel time is not permitted, a name gains the modifier that says so.
samples_are_named() {
	ask_perf script out.data -F event
	sed -E 's/^ *//; s/: *$//' stdout | sort -u >names
	assert_equal "$(wc -l <names)" $# "the number of events with samples"
	for name; do
		assert_contains names "^$name(:?u)?\$"
	done
}

# events_keep_their_names FORM EVENTS NAME...
events_keep_their_names() {
	record_events "$1" "$2"
	for_each_perf samples_are_named "${@:3}"
}

shows_the_group() {
	ask_perf evlist out.data --group
	assert_contains stdout '^\{cpu-clock:u,page-faults:u\}$'
	assert_contains stdout '^task-clock:u$'
	ask_perf report out.data --stdio --group
	assert_contains stdout "of events? '.*\{ cpu-clock:u, page-faults:u \}'"
}

a_group_stays_a_group() {
	record_events file '{cpu-clock:u,page-faults:u},task-clock:u'
	for_each_perf shows_the_group
	for_each_perf samples_are_named cpu-clock:u page-faults:u task-clock:u
}

# The member has no samples of its own: perf makes them from the counts in the leader's.
reads_the_member_with_the_leader() {
	ask_perf evlist out.data -v
	assert_contains stdout '^cpu-clock:u?Su?: .*sample_freq.*sample_type: [A-Z_|]*READ.*GROUP'
	assert_lacks stdout '^task-clock.*sample_freq'
	ask_perf script out.data -F event,period
	assert_between "$(awk '/task-clock/ { ns += $1 } END { print ns / 1e6 }' stdout)" 30 1000 \
		"the member's count for 40 ms of work"
}

a_leader_samples_for_its_group() {
	record_events file '{cpu-clock:uS,task-clock:u}'
	for_each_perf reads_the_member_with_the_leader
}

user_mode_only() {
	ask_perf evlist out.data -v
	assert_contains stdout '^cpu-clock:u: .*exclude_kernel: 1'
	ask_perf script out.data -F ip,dso
	assert_lacks stdout 'kernel'
}

a_modifier_takes_effect() {
	need_perf_events
	"$PERFRING" record -e cpu-clock:u -o out.data -- dd if=/dev/urandom of=/dev/null count=40000
	for_each_perf user_mode_only
}

build_id_of() {
	readelf -n "$1" | awk '/Build ID:/ { print $3 }'
}

# Every file with a build id is checked, the C library and the loader too.
build_ids_equal_readelfs() {
	local id file

	ask_perf script out.data --show-mmap-events -F tid
	sed -n 's/.*PERF_RECORD_MMAP2.* <\([0-9a-f]*\)>\]: r-xp \(\/.*\)/\1 \2/p' stdout >ids
	assert_contains ids '/program$'
	while read -r id file; do
		assert_equal "$id" "$(build_id_of "$file")" "the build id of $file"
	done <ids
	ask_perf buildid-list out.data
	assert_contains stdout "^$(build_id_of program) .*/program\$"
}

# build_program [FLAG...] replaces ./program, as a linker does.
build_program() {
	need_tool cc readelf
	cc -D_GNU_SOURCE -I"$TOP/tests" -Wl,--build-id "$@" -o program "$TOP/tests/programs/split.c"
}

# The same code at the same addresses, so that a reader that is fooled finds these names.
rebuild_program() {
	build_program -Dheavy=wrong_heavy -Dlight=wrong_light
}

record_as_command() {
	"$PERFRING" record -o out.data -- ./program 80
}

# record_by_attaching [COMMAND...] runs COMMAND between the program's start and the recorder's.
record_by_attaching() {
	./program 30000 >pid &
	wait_until has_lines pid 1
	"$@"
	"$PERFRING" record -o out.data -p "$(<pid)" -- "$PROGRAMS/await" work 100 "$(<pid)"
	kill "$(<pid)"
}

names_heavy() {
	ask_perf script out.data -F ip,sym
	assert_contains stdout ' heavy$'
}

# Here perf may warn.
gives_no_wrong_name() {
	expect_status 0 "$perf" script -i out.data -F ip,sym,dso
	assert_contains stdout '/program'
	assert_lacks stdout 'wrong_'
}

build_ids_tell_a_rebuilt_program() {
	need_perf_events
	build_program
	"$1"
	for_each_perf build_ids_equal_readelfs
	for_each_perf names_heavy
	rebuild_program
	for_each_perf gives_no_wrong_name
}

a_program_rebuilt_while_it_runs_gets_no_wrong_names() {
	need_perf_events
	build_program
	record_by_attaching rebuild_program
	for_each_perf gives_no_wrong_name
}

for form in file pipe; do
	run_case events_keep_their_names $form cpu-clock,page-faults,task-clock \
		cpu-clock page-faults task-clock
	run_case events_keep_their_names $form 'cpu-clock:u,{task-clock:u,faults:u}' \
		cpu-clock:u task-clock:u faults:u
done
run_case events_keep_their_names file software/config=0,name=ticks/ ticks
run_case a_group_stays_a_group
run_case a_leader_samples_for_its_group
run_case a_modifier_takes_effect
run_case build_ids_tell_a_rebuilt_program record_as_command
run_case build_ids_tell_a_rebuilt_program record_by_attaching
run_case a_program_rebuilt_while_it_runs_gets_no_wrong_names
