#!/bin/bash
# SPDX-License-Identifier: MIT
# What the block device is given, the file system's journal included, for each byte of a recording.
# The device counts every writer's bytes, so a row with no recorder shows what the others add.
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

# note_wear SIDE BYTES, against the last recording.
note_wear() {
	note "$1" wear "$(awk -v recorded="$recorded" '{ print $1 / recorded }' <<<"$2")"
}

# wear SIDE FLAG... The bytes recorded are those of the same records in a plain file.
wear() {
	local before written samples

	before=$(device_bytes)
	"$PERFRING" record -q -g -p $pid --duration $seconds -o out.data "${@:2}"
	written=$(($(device_bytes) - before))
	samples=$(count_samples out.data)
	"$PERFRING" convert --to perf -i out.data -o plain.data
	recorded=$(stat -c %s plain.data)
	note "$1" samples "$samples"
	note_wear "$1" $written
	rm out.data plain.data
}

for _ in $(runs 1); do
	wear checkpoints
	wear no_checkpoints --checkpoint off
	wear compressed -z
	before=$(device_bytes)
	sleep $seconds
	note_wear no_recorder $(($(device_bytes) - before))
done

same_work samples 10 checkpoints no_checkpoints compressed
compare "Bytes to storage for each byte recorded, in $seconds s at 997 Hz with -g" wear \
	checkpoints no_checkpoints compressed no_recorder
