# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Steers tests/programs/faulter.c, and asks perf about its faults. Source judge.sh first.
# shellcheck disable=SC2034,SC2154 # The tests use these variables, and judge.sh sets perf.

readonly each_fault=(-e page-faults:u -c 1)

# steer COMMAND... starts a command that runs a faulter, and returns at its first `wait`.
steer() {
	need_perf_events
	mkfifo go
	exec {go}<>go
	waits=1
	"$@" <go >said &
	steered=$!
	wait_until has_lines said 1
}

# Lets the faulter go on, as far as its next `wait`.
proceed() {
	echo >&"$go"
	wait_until has_lines said $((++waits))
}

# Lets it end. What was steered must succeed.
let_it_end() {
	echo >&"$go"
	wait "$steered"
}

# attach FLAG... records each further fault of the steered faulter into out.data, as $recorder.
attach() {
	"$PERFRING" record "${each_fault[@]}" -o out.data -p "$steered" "$@" &
	recorder=$!
	# The file is there before the events are, but its head comes after them.
	wait_until test -s out.data
}

detach() {
	kill -TERM "$recorder"
	wait "$recorder"
}

# list_samples FILE... leaves "COMM TIME FUNCTION (IMAGE)" for each sample in the file samples,
# and the sum of the drops in $lost. Each file is read alone.
list_samples() {
	local file

	for file; do
		expect_status 0 "$perf" script -i "$file" --ns -F comm,time,ip,sym,dso \
			--show-lost-events "${perf_flags[@]}"
		assert_lacks stderr 'out of order|fail|invalid|unknown|corrupt'
		cat stdout
	done >listing
	lost=$(awk '/PERF_RECORD_LOST/ { n += $NF } END { print n + 0 }' listing)
	awk '!/PERF_RECORD_LOST/ { print $1, $2, $4, $5 }' listing >samples
}

# count_in COMM FUNCTION
count_in() {
	count_lines samples "^$1 [0-9.:]+ $2 "
}

# assert_count COMM FUNCTION COUNT
assert_count() {
	assert_equal "$(count_in "$1" "$2")" "$3" "the number of samples of $1 in $2"
}

assert_none_repeats() {
	sort samples | uniq -d >repeated
	assert_empty repeated
}

# has_dated_files COUNT, or more, of out.data.
has_dated_files() {
	(($(compgen -G 'out.data.[0-9]*' | wc -l) >= $1))
}
