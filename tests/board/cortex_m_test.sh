#!/bin/bash
# SPDX-License-Identifier: MIT
# examples/cortex_m on QEMU's mps2-an385, and what a serial line does to its capture.
. tests/support/build.sh
. tests/support/judge.sh

out=$SHARED/out
firmware=$out/examples/cortex_m
perf_flags=(-k firmware)
flags=(-Os -g -mthumb -ffreestanding -ffunction-sections -Wall -Wextra -Werror
	-I"$TOP/sdk/include" -I"$out/include")
link_flags=(-nostdlib '-Wl,--build-id,--gc-sections' -T "$TOP/examples/cortex_m/mps2.ld")

build_example() {
	need_tool arm-none-eabi-gcc qemu-system-arm jq
	[[ -e $firmware ]] || {
		build cortex_m_defconfig
		build CROSS_COMPILE=arm-none-eabi-
	}
}

# Runs ./firmware into ./uart. The count of instructions is its clock, so every run is alike.
run_firmware() {
	within_cpu 30 qemu-system-arm -M mps2-an385 -display none -monitor none -semihosting \
		-no-reboot -icount shift=6,sleep=off -serial file:uart -kernel firmware
}

capture() {
	build_example
	cp "$firmware" firmware
	[[ -e $SHARED/uart ]] || { run_firmware && cp uart "$SHARED"; }
	cp "$SHARED/uart" .
}

# m0_build gcc|clang [ARGUMENT...] makes ./firmware, with libgcc and the example's mem* alone.
m0_build() {
	local compiler=(arm-none-eabi-gcc)

	build_example
	[[ $1 == gcc ]] || compiler=(clang --target=arm-none-eabi)
	need_tool "${compiler[0]}"
	"${compiler[@]}" -mcpu=cortex-m0 "${flags[@]}" "${link_flags[@]}" -o firmware "${@:2}" \
		"$TOP"/examples/cortex_m/*.c \
		"$(arm-none-eabi-gcc -mthumb -mcpu=cortex-m0 -print-libgcc-file-name)"
}

# info_of FILE KEY
info_of() {
	"$PERFRING" info --json -i "$1" | jq -r ".$2"
}

# Sums lines of "COMMAND FUNCTION SAMPLES". libgcc's functions have several names each.
add_up() {
	awk '{ n[$1 " " ($2 ~ /^__/ ? "libgcc" : $2)] += $3 } END { for (row in n) print row, n[row] }' |
		sort
}

perf_counts_the_same() {
	ask_perf script "$1" -F comm,event,ip,sym
	awk '$2 ~ /^cpu-clock/ { print $1, $4, 1 }' stdout | add_up | diff rows -
	ask_perf report "$1" --stdio
}

# shows_the_split FILE
shows_the_split() {
	expect_status 0 "$PERFRING" report -i "$1" --firmware firmware --json
	assert_empty stderr
	jq -r '.events[0].rows[] | "\(.comm) \(.symbol) \(.samples)"' stdout | add_up >rows
	assert_split "$(awk '$2 == "heavy" { print $3 }' rows)" "$(awk '$2 == "light" { print $3 }' rows)"
	assert_between "$(awk '$1 == "motor" { n += $3 } END { print n }' rows)" 997 1040 "the samples"
	assert_equal "$(info_of "$1" lost) $(info_of "$1" arch)" "0 arm"
	for_each_perf perf_counts_the_same "$1"
}

perf_prints_every_frame() {
	ask_perf script uart --ns
	awk '$3 + 0 < time { exit 1 } { time = $3 + 0 }' stdout
	grep -o 'motor:frame: .*' stdout >frames
	assert_between "$(wc -l <frames)" 30 1000 "the number of frames"
	awk '{ printf "motor:frame: number=%d load=%d\n", NR - 1, 8000 + (NR - 1) * 1237 % 4096 }' \
		frames | diff - frames
}

the_example_shows_the_split_and_its_records() {
	capture
	shows_the_split uart
	for_each_perf perf_prints_every_frame
	expect_status 0 "$PERFRING" report -i uart
	assert_contains stdout 'give its ELF file, as with --firmware'
}

an_m0_build_masks_interrupts_and_shows_the_split() {
	m0_build "$@"
	arm-none-eabi-objdump -d firmware >code
	assert_lacks code 'ldrex|__atomic'
	run_firmware
	shows_the_split uart
}

a_task_on_the_process_stack_is_sampled() {
	m0_build gcc -Wl,--wrap=main "$TOP/tests/cortex_m/process_stack.c"
	run_firmware
	shows_the_split uart
}

# Each tick and each frame is in the file, or counted as lost.
a_full_ring_counts_its_drops() {
	local ticks frames

	m0_build gcc -DRATE_HZ=5000
	run_firmware
	assert_between "$(info_of uart lost)" 100 5000 "the number of lost records"
	expect_status 0 "$PERFRING" script -i uart --json
	ticks=$(jq -s '[.[].time // 0] | max / 200000 | floor' stdout)
	frames=$(jq -s 'map(select(.event == "motor:frame")) | length' stdout)
	# Ticks after the last sample that fitted are lost too, for at most one frame.
	assert_between $(($(info_of uart samples) - frames + $(info_of uart lost))) \
		"$ticks" $((ticks + 120)) "the number of ticks"
}

another_build_is_refused() {
	capture
	m0_build gcc
	expect_status 0 "$PERFRING" report -i uart --firmware firmware
	assert_contains stdout 'its build id differs'
	assert_lacks stdout heavy
}

text_around_the_stream_is_left_out() {
	capture
	{ printf '\0\377'; seq -f 'PERFILE2 boot %g' 20000; cat uart; printf 'done in 9 µs\r\n'; } >log
	expect_status 0 "$PERFRING" info -i log
	assert_contains stderr 'bytes come before the recording'
	assert_contains stderr '15 bytes of text follow'
	"$PERFRING" convert --to perf -i log -o clean
	shows_the_split clean
	"$PERFRING" convert --to perf -i - -o piped < <(cat log)
	cmp clean piped
}

the_search_is_bounded() {
	capture
	{ head -c $((1 << 20)) /dev/zero; cat uart; } >far
	assert_equal "$(info_of far samples)" "$(info_of uart samples)"
	{ echo; cat far; } >too_far
	expect_status 1 "$PERFRING" info -i too_far
	assert_contains stderr 'not a recording'
	expect_status 1 within_cpu 20 "$PERFRING" convert --to perf -i - -o never < <(yes)
	assert_contains stderr 'not a recording'
}

# An offset in the address of the 450th timer sample.
within_a_sample() {
	grep -obUaP '\x09\0\0\0\x01\0\x28\0' uart | awk -F : 'NR == 450 { print $1 + 17 }'
}

perf_counts() {
	ask_perf script "$1" -F event
	assert_equal "$(wc -l <stdout)" "$2" "the number of samples"
}

a_capture_cut_short_opens() {
	capture
	{ echo boot; head -c "$(within_a_sample)" uart; } >short
	assert_equal "$(info_of short complete)" false
	assert_between "$(info_of short samples)" 449 500 "the number of samples"
	"$PERFRING" convert --to perf -i short -o clean
	for_each_perf perf_counts clean "$(info_of short samples)"

	# The text fills the record up, which must not pass for a sample.
	seq -f 'HardFault %g' 20 | cat short - >crashed
	assert_equal "$(info_of crashed samples) $(info_of crashed complete)" \
		"$(info_of short samples) false"
}

# a_terminals_changes_are_named MESSAGE FILTER...
a_terminals_changes_are_named() {
	capture
	"${@:2}" <uart >changed
	expect_status 1 "$PERFRING" info -i changed
	assert_contains stderr "$1.*stty raw"
}

lost_bytes_end_the_recording() {
	local count at

	capture
	at=$(within_a_sample)
	head -c "$at" uart >short
	for count in 1 3 8 16; do
		{ cat short; tail -c +$((at + 1 + count)) uart; } >holed
		expect_status 1 "$PERFRING" info -i holed --json
		assert_contains stderr 'damaged at offset .*the serial line lost bytes'
		assert_equal "$(jq .samples stdout)" "$(info_of short samples)" "the number of samples"
	done
}

the_installed_headers_link_as_cxx() {
	build_example
	need_tool "$1"
	build CROSS_COMPILE=arm-none-eabi- install PREFIX="$PWD/sdk"
	"$@" -xc++ -std=c++17 -pedantic -Wall -Wextra -Werror -mthumb -mcpu=cortex-m0 -ffreestanding \
		-fno-exceptions -Isdk/include -c "$TOP/tests/cortex_m/footprint.c"
	arm-none-eabi-gcc -mthumb -mcpu=cortex-m0 -ffreestanding -nostdlib -Wl,-e,timer_handler \
		footprint.o "$TOP/examples/cortex_m/mem.c" -lgcc
}

sampling_fits_in_2_kib() {
	need_tool arm-none-eabi-gcc
	(cd "$TOP" && tests/bench/size "$OLDPWD" cortex_m) >sizes
	assert_equal "$(count_lines sizes ' samples within 2 KiB')" 2 "the number of cores within 2 KiB"
}

run_case the_example_shows_the_split_and_its_records
run_case an_m0_build_masks_interrupts_and_shows_the_split gcc
run_case an_m0_build_masks_interrupts_and_shows_the_split clang
run_case a_task_on_the_process_stack_is_sampled
run_case a_full_ring_counts_its_drops
run_case another_build_is_refused
run_case text_around_the_stream_is_left_out
run_case the_search_is_bounded
run_case a_capture_cut_short_opens
run_case a_terminals_changes_are_named 'line ends' sed 's/$/\r/'
run_case a_terminals_changes_are_named 'line ends' tr '\r' '\n'
run_case a_terminals_changes_are_named 'control characters' tr -d '\021\023'
run_case lost_bytes_end_the_recording
run_case the_installed_headers_link_as_cxx arm-none-eabi-g++
run_case the_installed_headers_link_as_cxx clang++ --target=arm-none-eabi
run_case sampling_fits_in_2_kib
