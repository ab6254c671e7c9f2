# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Judges the output of `perfring doctor --json`.

# failed_checks FILE prints their names, on one line.
failed_checks() {
	jq -r '[.checks[] | select(.ok | not) | .name] | join(" ")' "$1"
}

# assert_check FILE NAME REGEX matches "OK: DETAIL; FIX".
assert_check() {
	jq -r --arg name "$2" '.checks[] | select(.name == $name) | "\(.ok): \(.detail); \(.fix)"' \
		"$1" >check
	assert_contains check "$3"
}
