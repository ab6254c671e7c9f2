# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # The tests use its variables.
# Compares our stacks with perf's, and our rules with readelf's.
. tests/support/test.sh

rate=500 rounds=1
[[ -z ${LONG:-} ]] || rate=2000 rounds=8

# stacks_by COMMAND BACK prints a line a sample. Some perfs give an offset for an address, so a frame
# is its file and its place in a page. perf steps BACK into a caller's call; all others add that.
stacks_by() {
	"$1" script -i dumps.data --ns -F tid,time,ip,dso "${@:3}" 2>"${1##*/}.log" | awk -v back="$2" '
		function in_page(hex,  i, n) {
			for (i = length(hex) - 2; i <= length(hex); i++)
				n = 16 * n + index("0123456789abcdef", substr(hex, i, 1)) - 1
			return n
		}
		/^ *[0-9]+ +[0-9.]+: *$/ { printf "%s%s@%s", NR == 1 ? "" : "\n", $1, $2; frames = 0; next }
		NF && $1 !~ /^ffff............$/ {
			sub(/.*\//, "", $2); gsub(/[()]/, "", $2)
			printf " %s:%03x", $2, (in_page("00" $1) + (frames++ ? back : 0)) % 4096
		}
		END { print "" }' | sort
}

# The judge is the newer perf, with libdw. Debian 12's own, with libunwind, leaves out true frames.
stacks_agree_with_perf() {
	local kept=$BUILD/agreement/$1 percent=$2 samples same

	need_perf_events
	need_perf
	if [[ $PERFS != *perf-newer ]]; then
		is_debian || skip_optional "only Debian's archive has a newer perf"
		skip "there is no newer perf; ci/bootstrap test fetches it"
	fi
	"run_$1" perf record -q -N -e cpu-clock -F "$rate" -m 128 --call-graph dwarf -o dumps.data --
	stacks_by perf-newer 1 --no-inline --max-stack 512 >theirs
	stacks_by "$PERFRING" 0 >ours
	assert_equal "$(cut -d ' ' -f 1 ours | cksum)" "$(cut -d ' ' -f 1 theirs | cksum)" "the samples"
	paste ours theirs | awk -F '\t' '
		{ kind = $1 == $2 ? "same" : index($1, $2 " ") == 1 ? "ours_longer" : \
			index($2, $1 " ") == 1 ? "perfs_longer" : "different"; count[kind]++ }
		kind != "same" { print kind "\n  ours   " $1 "\n  perf   " $2 >"odd" }
		END { print NR, count["same"] + 0, "same of", NR ";", count["ours_longer"] + 0, "ours longer,",
			count["perfs_longer"] + 0, "perf longer,", count["different"] + 0, "different" }' >figures
	touch odd
	[[ -z ${LONG:-} ]] || { mkdir -p "${kept%/*}" && cut -d ' ' -f 2- figures | cat - perfring.log odd >"$kept"; }
	read -r samples same _ <figures
	assert_between "$samples" 30 1e9 "the number of samples"
	((100 * (same + 1) >= percent * samples)) || fail "under $percent% agree" figures odd
}

# The names that readelf gives the columns.
columns_of() {
	case $1 in
	x86_64) echo rax rdx rcx rbx rsi rdi rbp rsp r{8..15} rip ;;
	x86_32) echo eax ecx edx ebx esp ebp esi edi eip ;;
	arm) echo r{0..15} ;;
	arm64) echo x{0..30} sp ;;
	riscv64) echo zero RA sp gp tp t{0..2} s0 s1 a{0..7} s{2..11} t{3..6} ;;
	esac
}

# rows_by_readelf FILE COLUMNS prints each row twice, for its first address and for its last.
rows_by_readelf() {
	readelf --debug-dump=no-follow-links,frames-interp "$1" | sed 's/ ([a-z0-9]*)//g' | awk -v columns="$2" '
		function number(hex,  i, n) {
			for (i = 1; i <= length(hex); i++)
				n = 16 * n + index("0123456789abcdef", substr(hex, i, 1)) - 1
			return n
		}
		function row_ends(at) {
			if (at > end) at = end
			if (row != "" && at > start) printf "%d%s\n%d%s\n", start, row, at - 1, row
			row = ""
		}
		BEGIN { for (i = split(columns " ra", list); i; i--) known[list[i]] }
		/ (CIE|FDE|ZERO)/ { row_ends(end); cie = $4 == "CIE" ? $1 : "" }
		$4 == "FDE" { split($6, pc, /[=.]+/); start = number(pc[2]); end = number(pc[3])
			row = first_row[substr($5, 5)] }
		$1 == "LOC" { split($0, names); next }
		$1 ~ /^[0-9a-f]+$/ && !/ (CIE|FDE|ZERO)/ {
			if (cie == "") { row_ends(number($1)); start = number($1) }
			row = " " $2
			sub(/^ ra\+/, " RA+", row)
			for (i = 3; i <= NF; i++)
				if (names[i] in known && $i != "u" && $i != "s") row = row " " names[i] "=" $i
			if (cie != "") { first_row[cie] = row; row = "" }
		}
		END { row_ends(end) }'
}

# Arm's libraries have no CFI, so there it is the .debug_frame of a test program.
rules_agree_with_readelf() {
	local compiler=gcc file name columns names=(libc.so.6)

	select_arch "$1"
	[[ $(gcc -dumpmachine) == "$triplet" ]] || compiler=$triplet-gcc
	need_tool "$compiler" readelf
	columns=$(columns_of "$1")
	[[ -z ${LONG:-} ]] || names+=(libm.so.6 libstdc++.so.6 libasan.so)
	if [[ $1 == arm ]]; then
		names=("$PWD/own")
		"$compiler" -O2 -g -D_GNU_SOURCE -pthread -o own "$TOP/tests/programs/unwind_shapes.c"
	fi
	for name in "${names[@]}"; do
		file=$name
		[[ -e $file ]] || file=$("$compiler" -print-file-name="$name")
		[[ -e $file || $name == libc.so.6 ]] || continue
		rows_by_readelf "$file" "$columns" >theirs
		# shellcheck disable=SC2086 # A word a column.
		cut -d ' ' -f 1 theirs | "$PROGRAMS/sdk_cfi_rows" "$file" $columns >ours
		[[ $name != "${names[0]}" ]] || assert_between "$(wc -l <ours)" 40 1e9 "the number of rows"
		# For a thread's first frame, readelf shows only that the return address has no rule.
		paste ours theirs | awk -F '\t' '$1 != $2 && !($1 ~ / first$/ && $2 !~ / ra=/ && ++firsts < 40)' >odd
		assert_empty odd
		[[ -z ${LONG:-} ]] || { mkdir -p "$BUILD/agreement" && wc -l <ours >"$BUILD/agreement/rows-$1-${name##*/}"; }
	done
}
