#!/bin/bash
# SPDX-License-Identifier: MIT
# Names from ELF files that have no section table, and from compressed modules.
. tests/support/sectionless.sh

# With no build id and no sections, the size of the code tells another build's debug file.
another_build_does_not_name_a_file_without_sections() {
	link debug/program -Wl,--build-id=none
	mkdir root
	sstrip debug/program root/program
	map_of debug/program /program
	address=$(address_of debug/program hidden)
	names "$address" hidden -s root -s debug -m "$map"
	link debug/program -Wl,--build-id=none -UCHANGE -DCHANGE='n * n'
	names "$address" '?' -s root -s debug -m "$map"
}

# It compresses far better than a first guess at its size allows for.
build_module() {
	mkdir -p lib/modules/6.1/kernel
	module=lib/modules/6.1/kernel/snd-pcm.ko
	as -o $module <<<'.text; pcm_open: .skip 20; pcm_close: .skip 100000'
}

# names_a_compressed_module SUFFIX COMMAND...
names_a_compressed_module() {
	need_tool "$2"
	build_module
	"${@:2}" <$module >$module."$1"
	mv $module plain.ko
	module+=.$1
	names c0500018 pcm_close+4 -s . -M "c0500000,4000,0,/$module"

	names c0500018 '?' -s . -z 65536 -M "c0500000,4000,0,/$module"
	assert_contains stderr 'no room to decompress'
	truncate -s -9 "$module"
	names c0500018 '?' -s . -M "c0500000,4000,0,/$module"
	assert_contains stderr 'damaged or cut short'
	mv plain.ko "${module%.*}.debug"
	names c0500018 pcm_close+4 -s . -M "c0500000,4000,0,/$module"
}

finds_a_module_by_its_name() {
	local recorded=(-s . -H "board,6.1,$(uname -m)")

	build_module
	xz $module
	printf '%s\n' 'kernel/snd-pcm-oss.ko.xz: kernel/snd-pcm.ko.xz' 'kernel/snd-pcm.ko.xz:' \
		>lib/modules/6.1/modules.dep
	names c0500018 pcm_close+4 "${recorded[@]}" -M 'c0500000,4000,0,[snd_pcm]'
	names c0500018 '?' "${recorded[@]}" -M 'c0500000,4000,0,[snd]'
	names c0500018 '?' "${recorded[@]}" -b 0123456789abcdef -M 'c0500000,4000,0,[snd_pcm]'
	assert_contains stderr 'build id differs'
}

run_case keeps_names_without_sections -Wl,--hash-style=gnu
run_case keeps_names_without_sections -Wl,--hash-style=sysv -no-pie
run_case keeps_names_without_sections -Wl,-z,now -shared -fPIC
if [[ $(uname -m) == x86_64 ]]; then
	run_case keeps_names_without_sections -fcf-protection -Wl,-z,ibtplt
	run_case keeps_names_without_sections -shared -fPIC -DTLS -mtls-dialect=gnu2
fi
run_case another_build_does_not_name_a_file_without_sections
run_case names_a_compressed_module xz xz --check=crc32 --lzma2=dict=1MiB
run_case names_a_compressed_module gz gzip
run_case names_a_compressed_module zst zstd
run_case finds_a_module_by_its_name
