#!/bin/bash
# SPDX-License-Identifier: MIT
# File systems that fill up or fail, in one boot; and compression on other kinds of CPU.
. tests/support/guest.sh
. tests/support/judge.sh

PATH=$PATH:/usr/sbin:/sbin

# Each recording leaves NAME.data, NAME.stderr, and in NAME.end its status and the free KiB.
record_in_guest() {
	mkfs.ext4 -qF -m 0 -b 1024 small.img 3M
	mkfs.ext4 -qF -m 0 -b 4096 -O ^has_journal large.img 8M
	in_guest --cpus 1 <<-'END'
		attempt() {
			name=$1 status=0 && shift
			"$PERFRING" record -e page-faults:u -c 1 --checkpoint 0.05 -o /mnt/out "$@" -- \
				sh -c 'while :; do "$PROGRAMS/faults" 300; done' \
				>/dev/null 2>"$name.stderr" || status=$?
			echo "$status $(df -k /mnt | awk 'END { print $4 }')" >"$name.end"
			cp /mnt/out "$name.data"
			rm /mnt/out || true
		}
		modprobe -a loop ext4

		mount -o loop small.img /mnt
		dd if=/dev/zero of=/mnt/filler bs=1k count=$(($(df -k /mnt | awk 'END { print $4 }') - 250))
		attempt reserve
		attempt wide_reserve --reserve 200K -z
		attempt full --reserve off
		umount /mnt

		# The disk is a sparse file, and what holds it has no room for more.
		mkdir /under
		mount -t tmpfs -o size=9M under /under
		dd if=large.img of=/under/disk bs=4k count=300
		truncate -s 8M /under/disk
		mount -o remount,size=1500K /under
		mount -o loop /under/disk /mnt
		attempt broken
		umount /mnt

		mount -t tmpfs -o size=2G memory /mnt
		rm small.img large.img
		available() { awk '/MemAvailable/ { print $2 }' /proc/meminfo; }
		fallocate -l $(($(available) - 30000))K /mnt/filler
		available >available
		attempt memory --call-graph dwarf,32768
		rm /mnt/filler
	END
}

in_shared_results() {
	use_board arm64
	need_tool mkfs.ext4
	need_perf
	cd "$SHARED"
	[[ -e memory.end ]] || record_in_guest
}

# is_whole FILE
is_whole() {
	expect_status 0 "$perf" script -i "$1" -F tid -G --no-inline
	assert_between "$(wc -l <stdout)" 200 1e9 "the number of samples"
	assert_lacks stderr 'failed|invalid|rror'
}

# ends_with NAME CAUSE LEAST_FREE_KIB MOST_FREE_KIB
ends_with() {
	local status free

	in_shared_results
	read -r status free <"$1.end"
	assert_equal "$status" 1 "the status"
	assert_contains "$1.stderr" "$2"
	assert_between "$free" "$3" "$4" "the free space"
	for_each_perf is_whole "$1.data"
}

a_tmpfs_gets_a_quarter_of_memory() {
	in_shared_results
	assert_contains memory.end '^1 '
	assert_contains memory.stderr 'a quarter of the available memory'
	assert_between "$(($(stat -c %s memory.data) * 100 / 1024 / $(<available)))" 15 28 \
		"the file's percentage"
	for_each_perf is_whole memory.data
}

compresses_on() {
	use_board "$1"
	[[ ${LONG:-} == 1 ]] || skip_optional "it takes a boot of its own; LONG=1 runs it"
	in_guest --cpus 1 <<-'END'
		"$PERFRING" record -e page-faults:u -c 1 -d -m 1M -z -o out.data -- "$PROGRAMS/faults" 500 >made
		"$PERFRING" script -i out.data -F tid,addr >there
	END
	need_perf
	"$PERFRING" script -i out.data -F tid,addr | cmp - there
	assert_between "$(wc -l <there)" 1500 2500 "the number of samples"
	for perf in $PERFS; do
		expect_status 0 "$perf" script -i out.data -F tid,addr
		diff -b stdout there
	done
}

run_case ends_with reserve 'free-space reserve' 90 150
run_case ends_with wide_reserve 'free-space reserve' 200 210
run_case ends_with full '[Nn]o space left' 0 70
run_case ends_with broken 'Input/output error' 1000 8192
run_case a_tmpfs_gets_a_quarter_of_memory
run_case compresses_on arm
run_case compresses_on s390x
