# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the scripts in ci/ and the shell tests share.

# Downloads live outside the tree. The name is exported because tests move HOME.
export PERFRING_CACHE=${PERFRING_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perfring}

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

os_release() {
	sed -n "s/^$1=//p" /etc/os-release | tr -d '"'
}

is_debian() {
	[[ -z $(os_release UBUNTU_CODENAME) ]]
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

# An arch's name, its name in Debian, and its compiler's prefix. s390x stands in for "generic".
arch_table='
x86_64   amd64    x86_64-linux-gnu
x86_32   i386     i686-linux-gnu
arm      armhf    arm-linux-gnueabihf
arm64    arm64    aarch64-linux-gnu
riscv64  riscv64  riscv64-linux-gnu
generic  s390x    s390x-linux-gnu'

# A board's name, its arch, Debian's kernel flavour, its console, QEMU's package, and its command.
board_table='
x86_64  x86_64  amd64  ttyS0  qemu-system-x86  qemu-system-x86_64 -M pc -cpu qemu64'

names_in() {
	awk 'NF { print $1 }' <<<"$1"
}

# shellcheck disable=SC2034 # The variables are the result.
select_arch() {
	read -r arch debian_arch triplet < <(grep "^$1 " <<<"$arch_table") ||
		die "there is no arch $1; choose from $(names_in "$arch_table" | xargs)"
}

# shellcheck disable=SC2034 # The variables are the result.
select_board() {
	read -r board arch flavour console qemu_package qemu < <(grep "^$1 " <<<"$board_table") ||
		die "there is no board $1; choose from $(names_in "$board_table" | xargs)"
	select_arch "$arch"
	board_image=$PERFRING_CACHE/boards/$board
}
