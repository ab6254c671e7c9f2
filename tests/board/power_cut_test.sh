#!/bin/bash
# SPDX-License-Identifier: MIT
# QEMU is killed while its guest records to a disk whose free blocks hold an earlier recording.
. tests/support/guest.sh
. tests/support/survivors.sh

PATH=$PATH:/usr/sbin:/sbin

# format_ext DISK FILE_SYSTEM
format_ext() {
	mkdir root && cp earlier root/data
	mke2fs -t "$2" -qF -b 4096 -E nodiscard -d root "$1"
}

format_vfat() {
	mkfs.vfat "$1"
	mcopy -i "$1" earlier ::data
}

recover_ext() {
	e2fsck -fy "$1" || (($? == 1))
	debugfs -R "rdump / $2" "$1"
}

# A board mounts it as it is.
recover_vfat() {
	local name

	for name in $(mdir -b -i "$1" ::); do
		mcopy -i "$1" "$name" "$2" || true
	done
}

# record_until_cut DISK FILE_SYSTEM TRIAL. In half of them, the kernel is eager to write back.
record_until_cut() {
	local delay=$((RANDOM % 700))

	mkdir -p job && cd job
	in_guest --cpus 1 --disk "$1" --cut-at CUT >../log <<-END
		modprobe -a virtio_blk ${2/ext?/ext4}
		mount -t $2 $([[ $2 != vfat ]] || echo -o iocharset=ascii) /dev/vda /mnt
		if [ $(($3 / 2 % 2)) = 1 ]; then
			echo 1 | tee /proc/sys/vm/dirty_writeback_centisecs /proc/sys/vm/dirty_expire_centisecs
		fi
		"\$PROGRAMS/sdk_numbered_faults" /mnt/data 2 30000 $(words_for "$3") |
			tee /tmp/log >/dev/console &
		until grep -qs $( (($3 % 7 == 5)) && echo started || echo safe) /tmp/log; do
			kill -0 \$!
			usleep 10000
		done
		usleep $(($3 % 7 == 5 ? delay * 100 : delay * 1000))
		echo CUT >/dev/console
		wait
	END
	cd ..
}

power_cuts_lose_nothing_that_was_safe() {
	local trials=2 trial safe covered=0

	[[ $1 != ext3 || ${LONG:-} == 1 ]] || skip_optional "LONG=1 runs it"
	use_board arm64
	need_perf_events
	need_perf
	need_tool mke2fs e2fsck debugfs mkfs.vfat mcopy
	[[ ${LONG:-} != 1 ]] || trials=$((50 / ${TEST_ROUNDS_DIVISOR:-1}))
	"$PROGRAMS/sdk_numbered_faults" earlier 1 100 >/dev/null
	until [[ -e blank ]] && (($(stat -c %s blank) > 24 << 20)); do cat earlier >>blank; done
	truncate -s 24M blank
	"format_${1%[0-9]}" blank "$1"
	for ((trial = 0; trial < trials; trial++)); do
		echo "trial $trial:$(words_for "$trial")"
		rm -rf run && mkdir run && cp blank disk
		record_until_cut "$PWD/disk" "$1" "$trial"
		"recover_${1%[0-9]}" disk run >/dev/null
		judge_survivors run 2 log
		((safe == 0 || ++covered))
	done
	assert_between "$covered" $((trials * 5 / 6)) "$trials" "the number of cuts behind a checkpoint"
}

run_case power_cuts_lose_nothing_that_was_safe ext4
run_case power_cuts_lose_nothing_that_was_safe ext3
run_case power_cuts_lose_nothing_that_was_safe vfat
