#!/bin/bash
# SPDX-License-Identifier: MIT
# Symbols and stubs of both classes and byte orders, against each CPU's own binutils.
. tests/support/sectionless.sh

[[ -x $locator ]] || {
	locator=$SHARED/out/tests/programs/sdk_locate
	make -s -j2 O="$SHARED/out" CFLAGS=-O0 "$locator"
}

agrees_on() {
	cross=$1-
	need_tool "${cross}gcc"
	agrees_with_binutils "${@:2}"
}

has_no_sections_on() {
	cross=$1-
	need_tool "${cross}gcc"
	keeps_names_without_sections "${@:2}"
}

# Its literal pool has a mapping symbol of its own.
names_32_bit_big_endian_thumb() {
	cross=arm-linux-gnueabihf-
	need_tool "${cross}gcc"
	echo '.thumb; .type f, %function; f: nop; nop; .word 7; nop; .size f, . - f' >f.s
	"${cross}gcc" -mbig-endian -nostdlib -static -Wl,-Ttext=0x1000,-e,f,--build-id=none -o f f.s
	readelf -s f >table
	assert_contains table '00001001 .* f$'
	map_of f /f
	printf '1000 %d f\n' 0 4 8 | agrees f -s . -m "$map"
}

# Thumb code that jumps to a stub makes that one longer than the rest.
names_arm_stubs_of_mixed_sizes() {
	echo 'int rand(void); int tail(void) { return rand(); }' >tail.c
	need_tool arm-linux-gnueabihf-gcc
	arm-linux-gnueabihf-gcc -O2 -mthumb -c tail.c
	agrees_on arm-linux-gnueabihf tail.o
}

for triplet in i686-linux-gnu arm-linux-gnueabihf aarch64-linux-gnu riscv64-linux-gnu s390x-linux-gnu; do
	run_case agrees_on "$triplet"
	run_case has_no_sections_on "$triplet" -Wl,--hash-style=gnu
	run_case has_no_sections_on "$triplet" -Wl,--hash-style=sysv -no-pie
done
run_case has_no_sections_on aarch64-linux-gnu -Wl,-z,pac-plt
run_case has_no_sections_on aarch64-linux-gnu -shared -fPIC -DTLS
run_case has_no_sections_on arm-linux-gnueabihf -mbig-endian -nostdlib -shared -fPIC
run_case agrees_on i686-linux-gnu -no-pie
run_case agrees_on arm-linux-gnueabihf -marm -no-pie
run_case agrees_on aarch64-linux-gnu -shared -fPIC -DTLS
run_case agrees_on aarch64-linux-gnu -Wl,-z,pac-plt
run_case names_arm_stubs_of_mixed_sizes
run_case names_32_bit_big_endian_thumb
