#!/bin/bash
# SPDX-License-Identifier: MIT
# The recorder with ten times the threads, processes and samples: none may cost more each.
. tests/bench/bench.sh

readonly record=("$PERFRING" record -g -o out.data)

# note_each SIDE COUNT, without the cost of an empty run, which would flatter the larger count.
note_each() {
	local empty

	read -r empty _ < <(spread empty cpu_ms)
	note "$1" each_us "$(awk -v count="$2" -v empty="$empty" \
		'END { print ($1 - empty) * 1000 / count }' "$1.cpu_ms")"
}

# threads SIDE COUNT
threads() {
	"$TOOLS/fixed_work" "$2" 0 >ready &
	until [[ -s ready ]]; do sleep 0.01; done
	measure "$1" "${record[@]}" -p $! --duration 0.01
	kill $!
	wait $! || true
	rm ready
	note "$1" share $(($("$PERF" script -i out.data --show-task-events | grep -c COMM) * 100 / $2))
	note_each "$@"
}

# attached SIDE COMMAND... records a shell from before it runs the command, until it ends.
attached() {
	rm -f out.data
	(until [[ -s out.data ]]; do sleep 0.01; done && sleep 0.05 && "${@:2}") &
	measure "$1" "${record[@]}" "${flags[@]}" -p $!
	wait $!
}

start_many() {
	for _ in $(seq "$1"); do /bin/true; done
}

# processes SIDE COUNT
processes() {
	flags=()
	attached "$1" start_many "$2"
	note "$1" share $(($("$PERF" script -i out.data --show-task-events | grep -c 'exec: true') * 100 / $2))
	note_each "$@"
}

# samples SIDE COUNT
samples() {
	flags=(-e page-faults:u -c 1 -m 1M)
	attached "$1" "$TOOLS/steady_faults" 400000 "$(($2 / 4000))e-2" faults
	note "$1" share $(($(count_samples out.data) * 100 / $2))
	note_each "$@"
}

sleep 60 &
for _ in $(runs 5); do
	measure empty "${record[@]}" -p $! --duration 0.01
done
kill $!

for _ in $(runs 3); do
	threads 1000_threads 1000
	threads 100_threads 100
	processes 2000_processes 2000
	processes 200_processes 200
	samples 400k_samples 400000
	samples 40k_samples 40000
done

same_work share 5 {1000,100}_threads {2000,200}_processes {400k,40k}_samples
compare "The recorder's CPU for each thread that it attaches to, us" each_us 1000_threads 100_threads:1.2
compare "For each process that starts, us" each_us 2000_processes 200_processes:1.2
compare "For each sample, us" each_us 400k_samples 40k_samples:1.2
