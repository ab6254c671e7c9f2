# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the scripts in ci/ and the shell tests share.

# Downloads live outside the tree. The name is exported because tests move HOME.
export PERFRING_CACHE=${PERFRING_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perfring}

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# Prints the path of a stock perf that runs. Ubuntu's /usr/bin/perf serves only its own kernels.
find_perf() {
	local perf

	for perf in "$(command -v perf)" /usr/lib/linux-tools/*/perf; do
		if "$perf" --version >/dev/null 2>&1; then
			echo "$perf"
			return
		fi
	done
	return 1
}
