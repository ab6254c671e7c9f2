#!/bin/bash
# SPDX-License-Identifier: MIT
# info and script find in a fresh recording what stock perf finds, and answer bad input.
. tests/support/test.sh
. tests/support/judge.sh
. tests/support/read.sh

readonly fields=comm,pid,tid,cpu,time,period,event,ip

# record_with RECORDER FILE FLAG... samples two busy processes and a shell.
record_with() {
	local recorder=("$1" record -q -N -e cpu-clock -F 2000 --sample-cpu -o "$2")

	need_perf_events
	need_tool jq
	[[ $1 == "$PERFRING" ]] || recorder+=(-B --no-bpf-event)
	# shellcheck disable=SC2016 # For the inner shell.
	"${recorder[@]}" "${@:3}" -- sh -c '{ "$0" 80 & "$0" 80; wait; } >/dev/null' "$PROGRAMS/split"
}

agrees_on() {
	prints_as_perf "$1" -G --ns -F "$fields"
	assert_equal "$(fact "$1" '"\(.samples) \(.period) \(.complete)"')" \
		"$(awk '{ sum += $(NF - 2) } END { printf "%d %.0f true", NR, sum }' theirs)"

	# A time has more digits than jq keeps, so it goes through as a string.
	"$PERFRING" script -i "$1" --json | sed -E 's/"time":([0-9]+)/"time":"\1"/' >records
	jq -r 'select(.type == "SAMPLE") | "\(.comm) \(.pid)/\(.tid) [\("00\(.cpu)"[-3:])]" +
		" \(.time[:-9]).\(.time[-9:]): \(.period) \(.event): \(.ip[2:])"' records >ours
	same_lines ours theirs
	jq -r '.time // empty' records | sort -nc
}

# perfs_recording FORM [FLAG...]
perfs_recording() {
	rm -rf in.data
	if [[ $1 == pipe ]]; then
		record_with "$perf" - "${@:2}" >in.data
	else
		record_with "$perf" in.data "${@:2}"
	fi
	assert_equal "$(fact in.data .form)" "$1"
	agrees_on in.data
	case ${2:-} in
	-g) has_perfs_callchains in.data ;;
	-I) has_perfs_registers in.data iregs ;;
	--call-graph) has_perfs_registers in.data ;;
	esac
}

reads_perfs() {
	for_each_perf perfs_recording "$@"
}

reads_ours() {
	record_with "$PERFRING" in.data "$@"
	for_each_perf agrees_on in.data
	[[ ${1:-} != -g ]] || for_each_perf has_perfs_callchains in.data
	[[ ${1:-} != --call-graph ]] || for_each_perf has_perfs_registers in.data
}

# Only the program's own addresses: in libraries, perf's choice among aliases varies by release.
names_functions_as_perf() {
	local flags=(-i in.data -F 'tid,ip,sym,symoff,dso')

	need_perf
	record_with "$PERFRING" in.data -g
	"$PERFRING" script "${flags[@]}" -G | squeeze | grep '/split)$' >ours
	perf script "${flags[@]}" -G | squeeze | grep '/split)$' >theirs
	same_lines ours theirs
	assert_contains ours ' heavy\+0x'

	"$PERFRING" script -i in.data --json | jq -r 'select(.dso // "" | endswith("/split")) |
		"\(.tid) \(.ip[2:]) \(.symbol) (\(.dso))"' >ours
	sed -i -E 's/\+0x\w+//' theirs
	same_lines ours theirs

	"$PERFRING" script -i in.data | awk '/^\t.*split\)$/ { print $2 }' >ours
	perf script "${flags[@]}" --no-inline | awk '/^\t.*split\)$/ { print $2 }' >theirs
	same_lines ours theirs
}

shows_other_records_as_perf() {
	need_perf
	record_with perf in.data --switch-events
	perf=perf prints_as_perf in.data -F tid,time --show-{task,mmap,switch}-events
	assert_contains ours 'PERF_RECORD_MMAP2 .*/split$'

	"$PERFRING" script -i in.data --json | jq -r '
		(select(.type == "MMAP2") | "\(.pid)/\(.tid) \(.addr) \(.prot) \(.filename)"),
		(select(.type == "COMM" and .exec) | "\(.comm):\(.pid)/\(.tid)"),
		(select(.type == "FORK") | "(\(.pid):\(.tid)):(\(.ppid):\(.ptid))")' >ours
	sed -nE 's/.*_MMAP2 (\S+): \[(\w+)\(.*\]: /\1 \2 /p; s/.*_(COMM exec: |FORK)//p' theirs >facts
	same_lines ours facts
}

info_describes_this_machine() {
	need_perf
	record_with perf in.data -e '{task-clock,page-faults/period=7/}'
	assert_equal "$(fact in.data '"\(.host) \(.kernel) \(.arch) \(.cpus_online)"')" \
		"$(uname -nrm) $(getconf _NPROCESSORS_ONLN)"
	assert_equal "$(fact in.data '.events[:3] | map([.sample_freq, .sample_period, .group]) | @text')" \
		'[[2000,null,null],[2000,null,1],[null,7,1]]'
	assert_equal "$(fact in.data '.command_line[-1]')" "$PROGRAMS/split"
	expect_status 0 "$PERFRING" info -i in.data
	assert_contains stdout '^task-clock.* 2000 Hz.*leads a group of 2$'
	assert_contains stdout '^Features .*HOSTNAME'
}

# A clear-screen, a newline, quoting, CSI, a right-to-left override, a stray byte, and a letter.
hostile_names_stay_text() {
	local name=$'\e[2J\n"\\\xc2\x9b\xe2\x80\xae\xff\xc3\xa9' verb

	need_perf_events
	need_tool jq
	cp "$PROGRAMS/split" "$name"
	"$PERFRING" record -q -e $'cpu-clock/name=\xed\xa0\x80\xc0\xaf/' -- "./$name" 40
	for verb in info script; do
		"$PERFRING" $verb >text
		grep -qF '\x1b[2J\x0a"\\u009b\u202e\xff'$'\xc3\xa9' text || fail "no escaped name" text
		grep -qF '\xed\xa0\x80\xc0\xaf' text || fail "no escaped event" text
		"$PERFRING" $verb --json >json
		jq -e . json >/dev/null
		sed $'s/\xc3\xa9//g' text json >rest
		assert_lacks rest $'[^\t -~]'
	done
	assert_equal "$(jq -r 'select(.type == "COMM" and .exec) | .comm' json)" "${name/$'\xff'/\\xff}"
}

# Leaves a copy of one recording in whole.data, and its data's bounds in start and end.
take_recording() {
	[[ -e $SHARED/whole.data ]] || record_with "$PERFRING" "$SHARED/whole.data"
	cp "$SHARED/whole.data" .
	read -r start end < <(od -An -t u8 -j 40 -N 16 whole.data)
	((end += start))
}

# A sanitizer reserves terabytes.
capped() (
	grep -q __asan_init "$PERFRING" || ulimit -v 524288
	within_cpu 30 "$PERFRING" "$@"
)

# refuses WHAT MESSAGE
refuses() {
	local verb start end

	case $1 in
	empty) : >in.data ;;
	gzipped) take_recording && gzip <whole.data >in.data ;;
	text) seq 1000 >in.data ;;
	program) cp "$PROGRAMS/split" in.data ;;
	folder) mkdir in.data ;;
	header) take_recording && head -c 50 whole.data >in.data ;;
	esac
	for verb in info script; do
		expect_status 1 capped $verb --json -i in.data
		assert_contains stderr "^perfring: in.data: .*$2"
		assert_empty stdout
		[[ -f in.data ]] || continue
		expect_status 1 capped $verb -i - < <(cat in.data)
		assert_contains stderr "^perfring: standard input: .*$2"
	done
}

# holds_a_part STATUS MESSAGE: in.data gives some of whole.data's samples, and then says why.
holds_a_part() {
	"$PERFRING" script -i whole.data -F tid,time,ip --ns | sort >all
	expect_status "$1" capped script -i in.data -F tid,time,ip --ns
	assert_contains stderr "$2"
	assert_between "$(wc -l <stdout)" 1 "$(($(wc -l <all) - 1))" "the number of samples"
	assert_equal "$(sort stdout | comm -23 - all)" "" "what is not in the whole recording"
	mv stdout part

	expect_status "$1" capped info --json -i - < <(cat in.data)
	assert_equal "$(jq -r '"\(.samples) \(.complete)"' stdout)" "$(wc -l <part) false"
	capped script -i in.data >both 2>&1 || true
	tail -n 1 both >last
	assert_contains last "^perfring: in.data: .*$2"
}

a_cut_file_gives_a_warning() {
	local start end

	take_recording
	head -c $((end - 1001)) whole.data >in.data
	holds_a_part 0 'warning: '
}

damage_gives_its_offset() {
	local start end size

	take_recording
	while ((start < end - 1000)); do
		read -r size < <(od -An -t u2 -j $((start + 6)) -N 2 whole.data)
		((start += size))
	done
	cp whole.data in.data
	printf '\1\1\1\1\0\0\0\0' | dd of=in.data bs=1 seek="$start" conv=notrunc status=none
	holds_a_part 1 "($start|$(printf %#x "$start"))"
	expect_status 1 "$EXAMPLES/read_file" in.data
	assert_contains stdout "^$(wc -l <part) samples"
}

has_samples() {
	[[ $(fact "$1" .samples) -ge 10 ]]
}

# reads_a_killed_recorders_file RECORDER
reads_a_killed_recorders_file() {
	local program recorder=("${1/perfring/$PERFRING}" record -N -e cpu-clock -F 2000 -m 8)

	need_perf_events
	need_perf
	need_tool jq
	"$PROGRAMS/split" 60000 &
	program=$!
	"${recorder[@]}" -o in.data -p "$program" &
	wait_until has_samples in.data
	kill -KILL $!
	wait $! || true
	expect_status 0 "$PERFRING" info --json -i in.data
	assert_equal "$(jq -r '"\(.complete) \(.samples >= 10)"' stdout)" "false true"
	assert_contains stderr 'warning: '
	expect_status 0 "$PERFRING" script -i in.data -F comm,pid
	assert_equal "$(squeeze <stdout | sort -u)" "split $program"
}

# The whole output is far smaller than any buffer.
a_live_pipe_is_not_held_back() {
	record_with "$PERFRING" - >in.data
	mkfifo fifo
	"$PERFRING" script -i fifo >records &
	exec 3>fifo
	cat in.data >&3
	wait_until grep -q PERF_RECORD_FINISHED_ROUND records
	exec 3>&-
	wait $!
	"$PERFRING" script -i in.data | cmp - records
}

output_can_fail() {
	local start end verb

	take_recording
	for verb in info script; do
		expect_status 1 sh -c '"$@" >/dev/full' - "$PERFRING" $verb -i whole.data
		assert_contains stderr 'cannot write to standard output: No space'
	done
	expect_status 1 sh -c 'ulimit -f 1; exec "$@"' - "$PERFRING" script -i whole.data
	assert_contains stderr 'File too large'

	exec 3> >(:)
	wait $!
	env --ignore-signal=PIPE "$PERFRING" script -i whole.data >&3 2>stderr
	assert_empty stderr
}

fields_can_be_taken_away() {
	local start end

	take_recording
	"$PERFRING" script -i whole.data -F comm,tid,period,event,ip,sym,symoff,dso >listed
	"$PERFRING" script -i whole.data -F -pid,-cpu -F -time | cmp - listed
}

# bad_usage MESSAGE WORD...
bad_usage() {
	expect_status 2 "$PERFRING" "${@:2}"
	assert_contains stderr "$1"
	assert_empty stdout
}

the_example_counts_as_perf() {
	need_perf
	record_with perf in.data -z
	expect_status 0 "$EXAMPLES/read_file" in.data
	assert_contains stdout "^$(perf script -i in.data -F tid | wc -l) samples, .* 3 execs\$"
	expect_status 1 "$EXAMPLES/read_file" missing
	assert_contains stderr 'No such file'
}

run_case reads_perfs file
run_case reads_perfs file -g
run_case reads_perfs file -z
run_case reads_perfs file -I
run_case reads_perfs file --call-graph dwarf,512
run_case reads_perfs pipe -g
run_case reads_perfs directory --threads
run_case reads_perfs directory --threads -z
run_case reads_ours
run_case reads_ours -g
run_case reads_ours --call-graph dwarf,512
run_case names_functions_as_perf
run_case shows_other_records_as_perf
run_case info_describes_this_machine
run_case hostile_names_stay_text
run_case refuses missing 'No such file'
run_case refuses empty 'it is empty'
run_case refuses gzipped gzip
run_case refuses text 'not a recording'
run_case refuses program 'an ELF file'
run_case refuses folder directory
run_case refuses header header
run_case a_cut_file_gives_a_warning
run_case damage_gives_its_offset
run_case reads_a_killed_recorders_file perfring
run_case reads_a_killed_recorders_file perf
run_case a_live_pipe_is_not_held_back
run_case output_can_fail
run_case fields_can_be_taken_away
run_case bad_usage "no field 'tim'" script -F pid,tim
run_case bad_usage 'leave out -F' script --json -F pid
run_case bad_usage 'give a recording with -i' info perf.data
run_case bad_usage '4 or 8' info --pmclog-address-size 6
run_case the_example_counts_as_perf
