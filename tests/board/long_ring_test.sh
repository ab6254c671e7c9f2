#!/bin/bash
# SPDX-License-Identifier: MIT
# A 32-bit kernel counts a ring's bytes in 32 bits, and stores the count in 64.
. tests/support/guest.sh

a_ring_passes_4_gib() {
	local bits mib made seen lost

	use_board "$1"
	[[ ${LONG:-} == 1 ]] || skip_optional "it is slow; LONG=1 runs it"
	expect_status 0 in_guest --cpus 1 <<-'END'
		"$PROGRAMS/sdk_long_ring" 4400
	END
	read -r bits mib made seen lost <stdout
	assert_equal "$bits" 32 "the width of a long"
	assert_between "$mib" 4400 4500 "the ring's traffic in MiB"
	assert_equal "$seen" "$made" "the number of faults seen"
	assert_equal "$lost" 0 "the number of lost records"
}

run_case a_ring_passes_4_gib arm
run_case a_ring_passes_4_gib x86_32
