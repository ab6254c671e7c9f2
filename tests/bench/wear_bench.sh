#!/bin/bash
# SPDX-License-Identifier: MIT
# What the block device is given, the file system's journal included, for each byte of a recording.
# The device counts every writer's bytes, so nothing else may write to it meanwhile.
. tests/bench/bench.sh

if [[ ${LONG:-} ]]; then seconds=60; else seconds=2; fi
counters=/sys/dev/block/$(stat -c %Hd:%Ld .)/stat
if [[ ! -r $counters ]]; then
	printf '\nBytes to storage: not measured, as %s is on no block device\n' "$BUILD"
	exit
fi

device_bytes() {
	local fields

	sync -f .
	read -ra fields <"$counters"
	echo $((fields[6] * 512))
}

"$PROGRAMS/split" 3600000 >/dev/null &
pid=$!

# wear SIDE FLAG... The bytes recorded are those of the same records in a plain file.
wear() {
	local before written samples

	before=$(device_bytes)
	"$PERFRING" record -q -g -p $pid --duration $seconds -o out.data "${@:2}"
	written=$(($(device_bytes) - before))
	samples=$(count_samples out.data)
	"$PERFRING" convert --to perf -i out.data -o plain.data
	note "$1" samples "$samples"
	note "$1" wear "$(stat -c %s plain.data | awk -v written=$written '{ print written / $1 }')"
	rm out.data plain.data
}

for _ in $(runs 1); do
	wear checkpoints
	wear no_checkpoints --checkpoint off
	wear compressed -z
done

same_work samples 10 checkpoints no_checkpoints compressed
compare "Bytes to storage for each byte recorded, in $seconds s at 997 Hz with -g" wear \
	checkpoints no_checkpoints compressed
