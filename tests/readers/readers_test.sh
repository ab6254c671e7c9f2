#!/bin/bash
# SPDX-License-Identifier: MIT
# Other people's readers must find in our files the samples and the names that we find.
. tests/support/test.sh

# Most of its time is in heavy() and light(), and the rest in the kernel.
workload=(sh -c "\"\$0\" 80; exec dd if=/dev/zero of=/dev/null bs=1M count=\"\$1\" status=none"
	"$PROGRAMS/split" 1500)

need_readers() {
	local program

	need_perf_events
	need_perf
	need_tool jq sample_merger
	is_debian || skip_optional "only Debian's archive has the perfs that judge"
	for program in perf/perf perf-5.10/perf hotspot/hotspot-perfparser samply/bin/samply; do
		[[ -x $PERFRING_CACHE/$program ]] || skip "ci/bootstrap test-readers fetches $program"
	done
}

# Each of these takes a file, prints its number of samples, and leaves its functions in `names`.

ask_a_perf() {
	expect_status 0 "$1" script -i "$2" -F tid,ip,sym --hide-call-graph
	[[ -n ${may_lack_files:-} ]] || assert_empty stderr
	mv stdout names
	wc -l <names
}

perf_old() {
	ask_a_perf "$PERFRING_CACHE/perf-5.10/perf" "$1"
}

perf_stock() {
	ask_a_perf perf "$1"
}

perf_new() {
	ask_a_perf perf-newer "$1"
}

hotspot() {
	expect_status 0 "$PERFRING_CACHE/hotspot/hotspot-perfparser" --input "$1" --output parsed
	tr -c '[:alnum:]_.' '\n' <parsed | sort -u >names
	expect_status 0 "$PERFRING_CACHE/hotspot/hotspot-perfparser" --input "$1" --print-stats
	sed -n 's/^samples: //p' stdout
}

# It names the kernel's functions itself, and leaves an offset in a program for its server to name.
samply() {
	expect_status 0 "$PERFRING_CACHE/samply/bin/samply" import "$1" --save-only -o profile.json
	jq -r '.threads[].stringArray[]' profile.json >names
	jq -r '.libs as $libs | .threads[] | . as $thread | range(.frameTable.length) |
		select($thread.funcTable.resource[$thread.frameTable.func[.]] |
			. >= 0 and $libs[$thread.resourceTable.lib[.]].name == "split") |
		$thread.frameTable.address[.]' profile.json |
		xargs -r printf '%x\n' | addr2line -fi -e "$PROGRAMS/split" >>names
	jq '[.threads[].samples.weight | arrays | add] | add' profile.json
}

perfs=(perf_old perf_stock perf_new)

# A function of the kernel may have several names, and each reader picks its own.
aliases_of() {
	echo "$1"
	awk -v name="$1" 'NR == FNR { if ($3 == name && $1 !~ /^0+$/) at[$1]; next } $1 in at { print $3 }' \
		/proc/kallsyms /proc/kallsyms
}

# agree FILE READER...
agree() {
	local samples functions reader name

	samples=$("$PERFRING" info --json -i "$1" | jq .samples)
	assert_between "$samples" 20 1e6 "the number of samples"
	functions=$("$PERFRING" report --json -i "$1" | jq -r '.events[0].rows |
		(.[] | select(.symbol == "heavy" or .symbol == "light").symbol),
		(map(select(.dso == "[kernel.kallsyms]" and (.symbol | startswith("0x") | not)))[:1][].symbol)')
	echo "$1 has $samples samples, in" "$functions"
	assert_contains <(echo "$functions") '^heavy$'
	for reader in "${@:2}"; do
		assert_equal "$("$reader" "$1")" "$samples" "the number of samples that $reader finds"
		for name in $functions; do
			grep -qwFf <(aliases_of "$name") names || fail "$reader does not name $name" names
		done
	done
}

# autofdo counts the samples of one program by their addresses.
autofdo_agrees() {
	rm -f merged # It would add to what that holds.
	expect_status 0 sample_merger --binary "$PROGRAMS/split" --profile "$1" --output_file merged
	assert_equal "$(awk -F : '/^[0-9a-f]+:/ { n += $2 } END { print n }' merged)" \
		"$("$PERFRING" report --json -i "$1" |
			jq '[.events[0].rows[] | select(.dso == "split").samples] | add')" \
		"the number of samples that autofdo finds"
}

all_agree() {
	agree "$1" "${perfs[@]}" hotspot samply
	autofdo_agrees "$1"
	assert_equal "$("$PROGRAMS/read_forward" "$1")" \
		"$("$PERFRING" info --json -i "$1" | jq .samples)" "the number of samples, read forward,"
}

record() {
	need_readers
	"$PERFRING" record -q "$@" -- "${workload[@]}"
}

a_finished_recording() {
	record "$@"
	all_agree perf.data
}

the_kernels_functions_are_among_those_judged() {
	record
	"$PERFRING" info --json | jq -e '.events[0].name | endswith(":u") | not' ||
		skip_optional "this user may not sample the kernel"
	grep -qv '^0* ' /proc/kallsyms || skip_optional "this user may not see the kernel's addresses"
	agree perf.data >judged
	assert_equal "$(grep -cvE '(heavy|light)$' judged)" 1 "the number of the kernel's functions"
}

the_pipe_form() {
	record -o - "$@" >pipe.data
	agree pipe.data "${perfs[@]}"
}

# Debian's perf 5.10, hotspot and autofdo are built without zstd, and samply reads nobody's -z.
a_compressed_recording() {
	record -z -g
	agree perf.data perf_stock perf_new
	"$PERFRING" convert --to perf -o plain.data
	all_agree plain.data
}

rotated_files() {
	local files

	need_readers
	"$PERFRING" record -q -F 4000 --switch-output=17K -- "$PROGRAMS/split" 160
	files=(perf.data.*)
	assert_between "${#files[@]}" 3 10 "the number of files"
	all_agree "${files[0]}"
	all_agree "${files[1]}"
}

a_recording_that_reaches_its_size() {
	record --max-size 14K -F 4000
	assert_between "$(stat -c %s perf.data)" 13000 14336 "the file's size"
	all_agree perf.data
}

# The other readers stop at the last checkpoint.
perf_finds_light() {
	perf script -F ip,sym 2>/dev/null | grep -w light >/dev/null
}

# The program ends by itself, so that the last checkpoint comes to cover all of it.
a_killed_recording() {
	need_readers
	mkfifo never
	"$PERFRING" record -q --checkpoint 0.05 -- \
		sh -c "\"\$0\" 120; : >ended; read -r _ <never" "$PROGRAMS/split" &
	wait_until test -e ended
	wait_until perf_finds_light
	kill -KILL $!
	expect_status 137 wait $!
	echo >never
	cp perf.data whole.data
	# Without what lies behind the last checkpoint's table, which only we read.
	truncate -s "$(od -An -t u8 -j 40 -N 16 perf.data |
		awk -v features="$("$PERFRING" info --json | jq '.features | length')" \
			'{ print $1 + $2 + 16 * features }')" perf.data
	agree perf.data "${perfs[@]}" hotspot samply
	"$PERFRING" convert --to perf -i whole.data -o finished.data
	all_agree finished.data
}

# samply takes the records for markers, and hotspot for samples.
a_programs_own_records() {
	local samples reader

	need_readers
	"$EXAMPLES/app_records" perf.data
	samples=$("$PERFRING" info --json | jq .samples)
	for reader in "${perfs[@]}" hotspot; do
		assert_equal "$("$reader" perf.data)" "$samples" "the number that $reader finds"
		assert_contains names 'remove_noise'
	done
	assert_equal "$("$PROGRAMS/read_forward" perf.data)" "$samples"
	assert_equal "$(samply perf.data)" "$("$PERFRING" info --json | jq '.events[0].samples')"
}

a_newer_perfs_recording_is_converted_for_all() {
	need_readers
	perf-newer record -q -N -e cpu-clock -F 997 -o new.data -- "${workload[@]}"
	"$PERFRING" convert --to perf -i new.data -o perf.data
	all_agree perf.data
}

# samply imports nothing from the checkpoints of those files, and perf 5.10 refuses their attrs.
a_recording_of_0_1_0_is_converted_for_all() {
	local reader

	need_readers
	"$PERFRING" convert --to perf -i "$TOP/tests/data/0.1.0/$1" -o perf.data
	for reader in perf_old hotspot samply; do
		assert_equal "$(may_lack_files=1 "$reader" perf.data)" "$2" "the number that $reader finds"
	done
	assert_equal "$("$PROGRAMS/read_forward" perf.data)" "$2"
}

run_case a_finished_recording
run_case a_finished_recording -g
run_case a_finished_recording --checkpoint off
run_case a_finished_recording --overwrite
run_case the_kernels_functions_are_among_those_judged
run_case the_pipe_form
run_case the_pipe_form -e cpu-clock,page-faults
run_case a_compressed_recording
run_case rotated_files
run_case a_recording_that_reaches_its_size
run_case a_killed_recording
run_case a_programs_own_records
run_case a_newer_perfs_recording_is_converted_for_all
run_case a_recording_of_0_1_0_is_converted_for_all finished.data 78
run_case a_recording_of_0_1_0_is_converted_for_all killed_compressed.data 39
