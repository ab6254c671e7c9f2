#!/bin/bash
# SPDX-License-Identifier: MIT
# Unwinding on each board, of a program built in each way. each_board.sh has the usual ways.
. tests/support/guest.sh
. tests/support/unwind_shapes.sh

# Time follows the guest's instructions, so a sample can fall on any of them.
shape_ms=15 shape_hz=4000

# ways_of BOARD prints a way and its judge on each line.
ways_of() {
	select_board "$1"
	printf "$arch+%s unwinds_whole\n" static+tables+strip static+tables+index+sstrip \
		dynamic+tables+strip dynamic+tables+sstrip dynamic+g static+g dynamic+tables+clang+strip \
		static+tables+threads dynamic+tables+threads
	[[ $arch == arm ]] || echo "$arch+dynamic+bare+strip tells_of_missing_tables"
	case $1 in
	x86_64)
		printf '%s unwinds_whole\n' x86_32+static x86_32+dynamic+strip
		printf '%s has_callers plain thread\n' x86_64+musl+static x86_64+musl+dynamic
		;;
	arm)
		printf 'arm+dynamic+tables+strip+%s unwinds_whole\n' marm O0 Os marm+O0 marm+Os \
			clang+mthumb clang+mthumb+O0 clang+mthumb+Os
		echo arm+dynamic+cxx+strip unwinds_whole
		printf 'arm+%s+bare+strip unwinds_whole\n' static dynamic dynamic+marm
		;;
	arm64)
		printf '%s unwinds_whole\n' arm64+dynamic+signed+strip arm+dynamic+tables+strip
		;;
	esac
	[[ $arch == arm || $arch == riscv64 ]] ||
		printf "$arch+dynamic+bare+pointers+%s\n" 'O0+strip has_callers syscall' \
			'leaves+strip has_callers'
}

boot() {
	local flags=()

	[[ $board != arm64 ]] || flags=(--model 'max,pauth-impdef=on')
	rm -rf shapes names
	# shellcheck disable=SC2046 # A list.
	build_shapes $(ways_of "$board" | cut -d ' ' -f 1)
	in_guest --icount "${flags[@]}" <<<'cd shapes && sh record'
}

# on BOARD WAY JUDGE [ARGUMENT...]
on() {
	[[ ${LONG:-} == 1 ]] || skip_optional "LONG=1 runs it"
	use_board "$1"
	[[ -e $SHARED/$1.booted ]] || (cd "$SHARED" && touch "$1.booted" && boot)
	"$3" "$2" "${@:4}"
}

if [[ ${LONG:-} != 1 ]]; then
	run_case on every board
	exit
fi
for name in $(chosen_boards | grep -v s390x); do
	while read -ra words <&3; do
		run_case on "$name" "${words[@]}"
	done 3< <(ways_of "$name")
done
