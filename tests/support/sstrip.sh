# SPDX-License-Identifier: MIT
# shellcheck shell=bash

# sstrip FILE COPY does as that tool, which Debian lacks: it keeps only what is loaded.
sstrip() {
	local offset size end=0 fields=(32 4 48 4) # where e_shoff lies and its size; e_shnum and on

	[[ $(readelf -h "$1") != *ELF64* ]] || fields=(40 8 60 4)
	while read -r offset size; do
		((offset + size < end)) || end=$((offset + size))
	done < <(readelf -lW "$1" | awk '$1 == "LOAD" { print $2, $5 }')
	head -c "$end" "$1" >"$2"
	dd if=/dev/zero of="$2" bs=1 seek="${fields[0]}" count="${fields[1]}" conv=notrunc status=none
	dd if=/dev/zero of="$2" bs=1 seek="${fields[2]}" count="${fields[3]}" conv=notrunc status=none
	chmod +x "$2"
}
