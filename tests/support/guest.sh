# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# For tests/board/NAME_test.sh: what must not be done to this machine, such as recording the whole
# system, changing a sysctl or filling a disk. This adds one function to test.sh:
#
#	. tests/support/guest.sh
#
#	records_every_cpu() {
#		in_guest <<-'END'
#			"$PERFRING" record -a -o all.data -- "$PROGRAMS/NAME"
#		END
#		need_perf
#		perf report -i all.data ...
#	}
#
# The script runs as root under busybox's `sh -e`, in a copy of the current folder, whose files come
# back. in_guest has its output and status. In the guest there are two CPUs, an account for
# `su user -c COMMAND`, and loop and ext4 for modprobe; perf_event_paranoid starts at 3.
# A boot takes some seconds: let one script gather the files for several checks, in $SHARED.
. tests/support/test.sh

select_board "${BOARD:-x86_64}"

in_guest() {
	need_tool "${qemu%% *}" cpio
	[[ -e $board_image/kernel ]] ||
		skip "the $board board has no kernel; on Debian, ci/bootstrap test-boards fetches it"
	"$TOP/ci/guest" "$board" "$BUILD/boards/$board" .
}
