#!/bin/bash
# SPDX-License-Identifier: MIT
. tests/support/test.sh
. tests/support/judge.sh

readonly hostile=$'a;b\n\e[2J\xff</title><script>&"]]>'
readonly hostile_text='a\x3bb\x0a\x1b[2J\xff</title><script>&"]]>'

# record FLAG... -- COMMAND...
record() {
	need_perf_events
	"$PERFRING" record -q -g -o perf.data "$@" >/dev/null
}

record_once() {
	need_perf_events
	[[ -e $SHARED/perf.data ]] || (cd "$SHARED" && record -- sh -c "$PROGRAMS/split 200 | cat")
	cp "$SHARED/perf.data" .
}

# export_as FORMAT [FLAG...] leaves the file out.FORMAT.
export_as() {
	expect_status 0 "$PERFRING" convert --to "$1" -o "out.$1" "${@:2}"
	assert_empty stdout
}

# folded_samples [REGEX]
folded_samples() {
	grep -aE -e "${1:-.}" out.folded | awk '{ n += $NF } END { print n + 0 }'
}

pprof() {
	need_tool go
	go tool pprof -symbolize=none "$@" out.pprof >stdout
}

# pprof_total TYPE UNIT
pprof_total() {
	pprof -top -sample_index="$1" -unit="$2"
	sed -n 's/^Showing nodes.* of \([0-9]*\)[a-z]* total$/\1/p' stdout
}

svg_value() {
	xmllint --xpath "$1" out.svg
}

folded_stacks_are_perfs() {
	need_perf
	record_once
	export_as folded
	sort -c out.folded
	assert_equal "$(sed 's/ [0-9]*$//' out.folded | sort | uniq -d)" "" "what is there twice"

	perf script -F comm -G | awk '{ n[$1]++ } END { for (c in n) print c, n[c] }' | sort >perfs
	awk -F '[; ]' '{ n[$1] += $NF } END { for (c in n) print c, n[c] }' out.folded | sort >ours
	diff ours perfs

	perf script -F ip,sym --no-inline >stdout
	fold_stacks >stacks
	for leaf in heavy light; do
		assert_between "$(folded_samples "^split;.*;main;outer;$leaf [0-9]+$")" 10 1000
		assert_equal "$(folded_samples "^split;.*;main;outer;$leaf [0-9]+$")" \
			"$(count_lines stacks "^$leaf outer main ")" "the number of samples in $leaf"
	done
	"$PERFRING" convert --to folded -i - < <(cat perf.data) | cmp - out.folded
}

the_graph_has_the_same_samples() {
	need_tool xmllint
	record_once
	export_as folded
	export_as svg
	xmllint --noout out.svg
	assert_contains out.svg "<title>all \($(folded_samples) samples, 100.00%\)"
	assert_contains out.svg "<title>heavy \($(folded_samples ';outer;heavy[; ]') samples"
	assert_contains out.svg '<text [^>]*>heavy</text>'
}

pprof_has_the_same_totals() {
	local id

	need_perf
	record_once
	export_as folded
	export_as pprof
	assert_equal "$(pprof_total samples count)" "$(folded_samples)" "the number of samples"
	assert_equal "$(awk '$NF == "heavy" { print $4 + 0 }' stdout)" \
		"$(folded_samples ';heavy[; ]')" "heavy's samples"
	assert_equal "$(pprof_total cpu ns)" \
		"$(perf script -F period -G | awk '{ n += $1 } END { printf "%.0f", n }')" "the time"

	pprof -raw
	id=$(readelf -n "$PROGRAMS/split" | awk '/Build ID/ { print $3 }')
	assert_contains stdout "/split $id \[FN\]\[FL\]\[LN\]\[IN\]"
	assert_contains stdout 'comm:\[split\]'
	grep -A 1 -E ' 0x[0-9a-f]+ M=[0-9]+ spin_until .*spin.h:[0-9]+' stdout >inlined
	assert_contains inlined "^ +heavy .*split.c:$(grep -n 'ROUND_MS \* 3' "$TOP/tests/programs/split.c" | cut -d : -f 1)\b"
}

hostile_names_stay_text() {
	need_tool xmllint
	objcopy --redefine-sym "heavy=$hostile" "$PROGRAMS/split" $'x;<y>\n'
	record -- $'./x;<y>\n' 80
	export_as folded
	assert_lacks out.folded '[^ -~]'
	assert_equal "$(grep -vcE ' [0-9]+$' out.folded || true)" 0 "the number of broken lines"
	grep -F ";outer;$hostile_text " out.folded | grep -qF 'x\x3b<y>\x0a;'

	export_as svg
	assert_equal "$(svg_value 'count(//*[local-name() = "script"])')" 1 "the number of scripts"
	svg_value '//*[local-name() = "title"]/text()' >titles
	grep -qF 'a;b\x0a\x1b[2J\xff&lt;/title&gt;&lt;script&gt;' titles

	export_as pprof
	pprof -raw
	assert_lacks stdout '[^ -~]'
	grep -qF 'a;b\x0a\x1b[2J\xff</title>' stdout
}

one_event_is_exported() {
	need_perf
	record -e cpu-clock -e page-faults/period=1/ -e cpu-clock -- "$PROGRAMS/split" 40
	perf script -F event -G >events
	export_as folded
	assert_equal "$(folded_samples)" "$(count_lines events cpu-clock)" "the number of samples"
	assert_contains stderr "$(count_lines events page-faults) samples of other events are left out"

	export_as pprof --event "$(sed -n 's/.*--event \(.*\) gives another/\1/p' stderr)"
	assert_lacks stderr 'left out'
	assert_equal "$(pprof_total samples count)" "$(count_lines events page-faults)" "the faults"

	expect_status 1 "$PERFRING" convert --to pprof -o out.pprof --event cycles
	assert_contains stderr "no event 'cycles'"
	gzip -t out.pprof
}

a_missing_program_is_told_and_found_again() {
	mkdir -p "root$PWD"
	cp "$PROGRAMS/split" .
	record -- ./split 40
	mv split "root$PWD"
	export_as folded
	assert_contains stderr '/split: not found'
	assert_contains out.folded ';\[split\];\[split\] [0-9]+$'
	export_as folded --symfs root
	assert_contains out.folded ';outer;heavy [0-9]+$'
}

# Recursion by two ways at random gives nearly every sample a stack of its own.
a_huge_graph_is_bounded() {
	need_tool xmllint
	cat >wide.c <<-'END'
		#include <time.h>
		static unsigned long long seed = 1;
		static void go(int depth);
		static void left(int depth) { go(depth); }
		static void right(int depth) { go(depth); }
		static void go(int depth)
		{
			seed = seed * 6364136223846793005 + 1;
			if (depth)
				(seed >> 63 ? left : right)(depth - 1);
			else
				for (volatile int i = 0; i < 20000; i++);
		}
		int main(void) { while (clock() < CLOCKS_PER_SEC / 2) go(50); }
	END
	gcc -O0 -fno-omit-frame-pointer -o wide wide.c
	record -- ./wide
	export_as folded
	export_as svg
	assert_between "$(svg_value 'count(//*[@data-start])')" 10 20000 "the number of boxes"
	assert_contains out.svg 'Frames with under [0-9]+ samples are not drawn'
	assert_contains out.svg "<title>all \($(folded_samples) samples"
}

no_samples_give_a_whole_output() {
	need_tool xmllint
	record -c 10000000000 -- true
	export_as folded
	assert_empty out.folded
	assert_contains stderr 'no samples'
	export_as svg
	xmllint --noout out.svg
	export_as pprof
	pprof -raw
}

a_full_disk_is_a_failure() {
	record_once
	expect_status 1 "$PERFRING" convert --to "$1" -o /dev/full
	assert_contains stderr 'No space left'
}

run_case folded_stacks_are_perfs
run_case the_graph_has_the_same_samples
run_case pprof_has_the_same_totals
run_case hostile_names_stay_text
run_case one_event_is_exported
run_case a_missing_program_is_told_and_found_again
run_case a_huge_graph_is_bounded
run_case no_samples_give_a_whole_output
for format in folded svg pprof; do
	run_case a_full_disk_is_a_failure "$format"
done
