# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For tests of the verbs that read. Source test.sh and judge.sh first.

# fact FILE FILTER prints what jq finds in the answer of info.
fact() {
	need_tool jq
	"$PERFRING" info --json -i "$1" 2>/dev/null | jq -r "$2"
}

# perf pads its columns differently from release to release.
squeeze() {
	sed -E 's/[[:space:]]+/ /g; s/^ //; s/ $//; /^$/d'
}

# same_lines OURS THEIRS, of which there are some. Records with one time may come in either order.
same_lines() {
	has_lines "$2" 1 || fail "there is nothing to compare"
	diff <(sort "$1") <(sort "$2") >difference || fail "$1 (<) differs from $2 (>)" difference
}

# prints_as_perf FILE FLAG...
prints_as_perf() {
	expect_status 0 "$PERFRING" script -i "$@"
	squeeze <stdout >ours
	# shellcheck disable=SC2154 # for_each_perf sets it.
	expect_status 0 "$perf" script -i "$@"
	squeeze <stdout >theirs
	same_lines ours theirs
}

# The recording's own words, from perf's dump: perf script prints offsets into each image.
has_perfs_callchains() {
	expect_status 0 "$PERFRING" script -i "$1" --json
	jq -r '.callchain // empty | select(length > 0) | join(" ")' stdout >ours
	"$perf" script -D -i "$1" 2>/dev/null | awk '
		/FP chain/ { inside = 1; next }
		inside && /^\.\.\.\.\. +[0-9]+: / {
			if ($3 !~ /^fffffffffffff/) {
				sub(/^0+/, "", $3)
				chain = chain " 0x" ($3 == "" ? 0 : $3)
			}
			next
		}
		{ if (chain) print substr(chain, 2); chain = ""; inside = 0 }' >theirs
	same_lines ours theirs

	"$PERFRING" script -i "$1" -F ip | awk '
		/^\t/ { chain = chain " 0x" $1; next }
		{ if (chain) print substr(chain, 2); chain = "" }' >ours
	same_lines ours theirs
}

# has_perfs_registers FILE [FIELD], in the text and in JSON. Ours are in lower case.
has_perfs_registers() {
	expect_status 0 "$perf" script -i "$1" -F "${2:-uregs}"
	squeeze <stdout | tr '[:upper:]' '[:lower:]' >theirs
	"$PERFRING" script -i "$1" -F "${2:-uregs}" | squeeze | tr '[:upper:]' '[:lower:]' >ours
	same_lines ours theirs

	sed -i 's/^abi:. //' theirs
	"$PERFRING" script -i "$1" --json |
		jq -r '.regs // empty | to_entries | map("\(.key):\(.value)") | join(" ")' |
		squeeze | tr '[:upper:]' '[:lower:]' >ours
	same_lines ours theirs
}
