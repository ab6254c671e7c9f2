#!/bin/bash
# SPDX-License-Identifier: MIT
# No size passes its budget. The budgets are at the top of tests/bench/size.
. tests/support/build.sh

# stays_within_budget TABLE COMPILER COUNT, where COUNT is how many of its sizes have a budget.
stays_within_budget() {
	need_tool "$2"
	env -C "$TOP" tests/bench/size "$PWD" "$1" | tee sizes
	assert_equal "${PIPESTATUS[0]}" 0 "the status of tests/bench/size"
	assert_equal "$(grep -Eo '(within|OVER) [0-9]+ KiB' sizes | wc -l)" "$3" "the number of sizes that were judged"
}

run_case stays_within_budget minimal arm-linux-gnueabihf-gcc 6
run_case stays_within_budget cortex_m arm-none-eabi-gcc 2
