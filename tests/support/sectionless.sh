# SPDX-License-Identifier: MIT
# shellcheck shell=bash
. tests/support/symbols.sh
. tests/support/sstrip.sh

# keeps_names_without_sections [FLAG...]: those that binutils gives the whole file.
keeps_names_without_sections() {
	local address offset name

	link whole -rdynamic "$@"
	mkdir root
	sstrip whole root/program
	map_of whole /program
	functions_of whole >functions
	{ grep -v hidden functions && stubs_of whole; } >known
	assert_contains known 'rand@plt'
	agrees whole -s root -b "$(id_of whole)" -m "$map" <known
	while read -r address offset name; do
		[[ $name != hidden ]] ||
			names "$(printf %x $((0x$address + offset + bias)))" '?' -s root -m "$map"
	done <functions
}
