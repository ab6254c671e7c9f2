# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For tests/build/NAME_test.sh. This adds to test.sh what a test of the build needs.
. tests/support/test.sh

unset CC AR CROSS_COMPILE CPPFLAGS CFLAGS LDFLAGS LDLIBS V KCONFIG_SEED

tree=$TOP
out=

# build [ARGUMENT...] makes $tree into $out, by default the case's ./out. A warning is an error.
build() {
	make --no-print-directory -C "$tree" -j2 O="${out:-$PWD/out}" CFLAGS="-Werror -g0${optimization:+ $optimization}" "$@"
}

# Gives the case a tree that it may edit.
copy_tree() {
	tree=$PWD/${1:-tree}
	mkdir "$tree"
	(cd "$TOP" && cp -a GNUmakefile Kconfig VERSION arch ci configs examples sdk tests "$tree")
}

# set_option NAME VALUE, as a user would edit .config.
set_option() {
	sed -i "/CONFIG_PERFRING_$1[= ]/d" out/.config
	if [[ $2 == n ]]; then
		echo "# CONFIG_PERFRING_$1 is not set"
	else
		echo "CONFIG_PERFRING_$1=$2"
	fi >>out/.config
}

# assert_option NAME VALUE, as C code sees it.
assert_option() {
	assert_contains out/include/perfring/config.h "^#define PERFRING_CONFIG_$1 $2\$"
}

# Writes the header and nothing more.
build_config() {
	build "$PWD/out/config.mk"
}
