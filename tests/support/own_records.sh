# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What stock perf must print of a program's own records, here and on boards. Source judge.sh first.

timeline_fields=(-F "sw:comm,time,event,ip,sym" -F "trace:comm,time,event,trace,ip,sym")

# The file stdout has a line for each record, whose second word is its time.
assert_in_time_order() {
	awk '{ print $2 + 0 == 0 ? "no time" : $2 }' stdout >record_times
	assert_lacks record_times 'no time'
	sort -c -n record_times || fail "the records are not in time order" stdout
}

# prints_the_examples_frames FILE. The clocks agree if each sample lies in a frame that has its work.
prints_the_examples_frames() {
	ask_perf script "$1"
	assert_contains stdout 'camera:begin: frame=0 scene=night'
	assert_contains stdout 'camera:end: frame=299 exposure=-1 bytes=40299'
	ask_perf script "$1" --ns "${timeline_fields[@]}"
	assert_in_time_order
	assert_equal "$(count_lines stdout '^ *app_records .* camera:(begin|end): .* process_frame$')" 600 \
		"the number of records"
	awk '$3 == "camera:begin:" { scene = $5 } $3 == "camera:end:" { scene = "" }
		$NF == "remove_noise" && scene != "scene=night" || $NF == "encode" && !scene' stdout >strays
	assert_empty strays
	assert_between "$(count_lines stdout ' remove_noise$')" 5 1e9 "the samples at night"
}

# prints_the_limits FILE, from `sdk_own_records limits`.
prints_the_limits() {
	local low='s8=-128 u8=255 s16=-32768 u16=65535 s32=-2147483648 u32=4294967295'
	local high='s8=127 u8=1 s16=32767 u16=2 s32=2147483647 u32=3'

	low+=' s64=-9223372036854775808 u64=18446744073709551615 flag=1 text=a b full=full'
	low+=' bytes=1,2,255 halves=258,-2 words=16909060,5 longs=72623859790382856,9'
	high+=' s64=9223372036854775807 u64=4 flag=0 text= full=x'
	high+=' bytes=0,0,0 halves=0,0 words=0,0 longs=0,0'
	ask_perf script "$1" -F trace:event,trace
	assert_equal "$(sed -n 's/^ *test:limits: //p' stdout)" "$low"$'\n'"$high" "what perf prints"
}
