#!/bin/bash
# SPDX-License-Identifier: MIT
# An event's text must give the attr that it gives in stock perf. Both read a sysfs that the test
# builds, and perf shows an attr before the kernel refuses it, so this needs no PMU.
. tests/support/test.sh

readonly pmus=$SHARED/sys/bus/event_source/devices

put() {
	mkdir -p "$(dirname "$pmus/$1")"
	echo "$2" >"$pmus/$1"
}

put software/type 1
put breakpoint/type 5
put cpu/type 4
put cpu/format/event config:0-7,32-35
put cpu/format/umask config:8-15
put cpu/format/edge config:18
put cpu/format/ldlat config1:0-15
put cpu/format/filter config2:4,8-11,60-63
put cpu/events/slow_loads event=0xcd,umask=0x1,ldlat=3
mkdir -p "$SHARED/sys/devices/system"
ln -s /sys/devices/system/cpu "$SHARED/sys/devices/system/cpu"

# Prints "INDEX FIELD VALUE" for the first COUNT attrs in the output of perf stat -vv.
attrs_of_perf() {
	local index field value

	awk -v count="$1" '
		/^perf_event_attr:/ { inside = ++seen <= count; next }
		/^---/ { inside = 0 }
		inside { sub(/\{.*, /, ""); sub(/ \}/, ""); print seen - 1, $1, $2 }' |
		while read -r index field value; do
			[[ $value != [0-9]* ]] || printf '%s %s %u\n' "$index" "$field" "$value"
		done
}

# same_as_perf EVENTS...
same_as_perf() {
	local events perf count ignored

	need_perf
	need_perf_events
	for events; do
		"$PROGRAMS/sdk_event_attrs" "$pmus" "$events" >all
		count=$(grep -c ' type ' all)
		# perf leaves guests out unasked. Some PMUs refuse that, so we do not.
		ignored=' 0$'
		[[ $events == *:*[GH]* ]] || ignored+='| exclude_guest '
		[[ $events == *:*[GH]* ]] || assert_lacks all 'exclude_guest 1'
		{ grep -vE "$ignored" all || true; } | sort >ours
		cut -d ' ' -f 2 all | sort -u >fields

		for perf in $PERFS; do
			SYSFS_PATH=$SHARED/sys "$perf" stat -vv -e "$events" true >log 2>&1 || true
			assert_contains log '^perf_event_attr:'
			attrs_of_perf "$count" <log | { grep -wFf fields || true; } |
				{ grep -vE "$ignored" || true; } | sort >theirs
			diff ours theirs || fail "$perf differs on $events" log
		done
	done
}

hardware_names() {
	same_as_perf cycles cpu-cycles instructions cache-references cache-misses branches \
		branch-instructions branch-misses bus-cycles ref-cycles \
		{stalled,idle}-cycles-{front,back}end r1a8 rFFFFFFFF0
}

software_names() {
	same_as_perf cpu-clock task-clock page-faults faults context-switches cs cpu-migrations \
		migrations {minor,major,alignment,emulation}-faults dummy bpf-output cgroup-switches
}

cache_names() {
	same_as_perf L1-dcache-{loads,load-misses,stores,prefetch-misses} L1-icache-misses l1d-write \
		LLC-store-misses dTLB-loads iTLB-load-misses branch-load-misses node-prefetches
}

modifiers() {
	same_as_perf cycles:{u,k,h,uk,I,G,H,GH,p,upp,ppp,D,e}
}

groups() {
	same_as_perf '{cs,faults,task-clock}:u' '{cs:u,faults:uh}:D' '{cs:h,faults}:u,dummy:u'
}

# perf ORs a term into the value that a named event gave it, where we replace it. 31 suits both.
pmu_terms() {
	same_as_perf cpu/event=0x3c,umask=2,edge/ cpu/event=0xabc/u cpu/filter=0x1a5/ cpu/r1a8/ \
		cpu/config=5,config1=6,config2=7/ cpu/event=1,config=0x100/ cpu/slow_loads/pp \
		cpu/slow_loads,ldlat=31/ cpu/ldlat=31,slow_loads/ slow_loads:k
}

breakpoints() {
	same_as_perf mem:0x1000 mem:0x1000/8:w mem:4096:x mem:0x1000/2:rw:u mem:0x1000:u
}

# These show only in a recording.
rates_and_names() {
	local events='faults/period=7,name=mine/u,cpu-clock/freq=123/u' tool

	need_perf
	need_perf_events
	perf record -q -e "$events" -o perf.data true
	"$PERFRING" record -q -e "$events" -o perfring.data true
	for tool in perf perfring; do
		perf evlist -F -i "$tool.data" >"$tool.list"
	done
	assert_contains perfring.list '^mine: sample_period=7$'
	diff perf.list perfring.list
}

run_case hardware_names
run_case software_names
run_case cache_names
run_case modifiers
run_case groups
run_case pmu_terms
run_case breakpoints
run_case rates_and_names
