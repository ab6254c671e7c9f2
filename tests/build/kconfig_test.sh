#!/bin/bash
# SPDX-License-Identifier: MIT
# Configuring: the menu, files as users have them, and one clear line for each mistake.
. tests/support/build.sh

# refused REGEX [ARGUMENT...]
refused() {
	expect_status 2 build "${@:2}"
	grep -vE '^make.*(Error [0-9]+|Waiting for)|config.mk: No such file' stderr >message || true
	assert_equal "$(wc -l <message)" 1 "the number of lines in '$(<message)'"
	assert_contains message "$1"
}

a_bad_option_is_named_and_the_file_is_kept() {
	build host_defconfig
	set_option "$1" "$2"
	cp out/.config edited
	refused "$3"
	cmp edited out/.config
}

# a_bad_fragment_is_named REGEX LINE...
a_bad_fragment_is_named() {
	printf '%s\n' "${@:2}" >bad.cfg
	refused "bad.cfg.*$1" host_defconfig FRAGMENTS="$PWD/bad.cfg"
	assert_absent out/.config
}

a_missing_compiler_chooses_no_arch() {
	refused 'compiler nowhere-gcc is missing' CROSS_COMPILE=nowhere-
	assert_absent out/.config
}

fragments_apply_to_a_config_that_is_there() {
	build allnoconfig
	echo CONFIG_PERFRING_WRITER=y >on.cfg
	echo '# CONFIG_PERFRING_WRITER is not set # after all' >off.cfg
	build olddefconfig FRAGMENTS="$PWD/on.cfg"
	assert_contains out/.config WRITER=y
	build FRAGMENTS="$PWD/off.cfg"
	assert_option WRITER 0
}

later_fragments_win() {
	printf '\xef\xbb\xbfCONFIG_PERFRING_BUFFER_KIB=512\r\nCONFIG_PERFRING_READER=y' >first.cfg
	printf 'CONFIG_PERFRING_BUFFER_KIB=1024\nCONFIG_PERFRING_ARCH_ARM64=y\n' >second.cfg
	build arm_defconfig FRAGMENTS="$PWD/first.cfg $PWD/second.cfg"
	build_config
	assert_option BUFFER_KIB 1024
	assert_option ARCH '"arm64"'
}

a_fragment_switches_off_part_of_a_whole_config() {
	build host_defconfig
	mv out/.config whole
	echo CONFIG_PERFRING_READER=n >off.cfg
	build defconfig DEFCONFIG="$PWD/whole" FRAGMENTS="$PWD/off.cfg"
	build_config
	assert_option PMCLOG 0
	assert_option RECORDER 1
}

# The folder's header stands in front of the real one.
a_missing_library_is_named() {
	mkdir hide
	echo "$1" >hide/liburing.h
	refused 'liburing 0.4 or later: install it .Debian: liburing-dev' CPPFLAGS="-I$PWD/hide"
}

a_bad_toolchain_is_named() {
	build arm_defconfig
	refused 'configured arch is arm, which gcc does not build for'
	refused 'compiler nowhere-gcc is missing' CROSS_COMPILE=nowhere-
}

a_new_arch_is_checked_against_the_old_compiler() {
	build allnoconfig all
	sed -i '/CONFIG_PERFRING_ARCH/d' out/.config
	set_option ARCH_ARM y
	refused 'configured arch is arm'
}

an_unknown_defconfig_gets_the_list() {
	refused 'there is no vax_defconfig; choose from .*minimal_defconfig' vax_defconfig
}

a_config_from_windows_means_the_same() {
	build minimal_defconfig
	cp out/.config unix
	sed -i 's/$/\r/; 1s/^/\xef\xbb\xbf/' out/.config
	build_config
	cmp unix out/.config
	assert_option OPTIMIZE_FOR_SIZE 1
	assert_option TOOL 0
}

savedefconfig_gives_back_the_same_config() {
	build minimal_defconfig savedefconfig
	mv out/.config whole
	cp out/defconfig out/.config
	build olddefconfig
	cmp whole out/.config
}

menuconfig_saves_a_choice() {
	need_tool script
	build host_defconfig
	mkfifo keys
	tree=$tree TERM=xterm LINES=40 COLUMNS=100 SHELL=/bin/sh script -qefc \
		"make -C \"\$tree\" O=\"\$PWD/out\" menuconfig" screen <keys >/dev/null &
	exec 3>keys
	wait_until grep -qs 'for size' screen
	# The entry's letter, Yes, and Exit.
	printf 'Oy\t\r' >&3
	wait_until grep -q 'wish to save' screen
	printf '\r' >&3
	wait $!
	build_config
	assert_option OPTIMIZE_FOR_SIZE 1
}

every_target_in_the_help_exists() {
	build help | sed -n 's/^  \([a-z][a-z0-9_-]*\).*/\1/p' | sort -u >promised
	assert_contains promised '^test$'
	build --print-data-base FORCE | sed -n 's/^\([a-z][a-z0-9_-]*\):.*/\1/p' | sort -u >defined
	comm -23 promised defined >missing
	assert_empty missing
}

run_case a_bad_option_is_named_and_the_file_is_kept IO_URNIG y 'no option CONFIG_PERFRING_IO_URNIG'
run_case a_bad_option_is_named_and_the_file_is_kept IO_URNIG n 'no option CONFIG_PERFRING_IO_URNIG'
run_case a_bad_option_is_named_and_the_file_is_kept BUFFER_KIB 1 '=1 is out of range.*128 to 65536'
run_case a_bad_option_is_named_and_the_file_is_kept BUFFER_KIB big "'big' is invalid for .*BUFFER_KIB"
run_case a_bad_option_is_named_and_the_file_is_kept IO_URING true "'true' is invalid for .*IO_URING"
run_case a_bad_fragment_is_named ':2: there is no option CONFIG_ZSTD' '# mine' CONFIG_ZSTD=y
run_case a_bad_fragment_is_named 'expected CONFIG_NAME=VALUE' PERFRING_ZSTD=y
run_case a_bad_fragment_is_named 'out of range' CONFIG_PERFRING_DEFAULT_CPUS=0
run_case a_bad_fragment_is_named 'PMCLOG needs an option that is off' CONFIG_PERFRING_{READER=n,PMCLOG=y}
run_case a_bad_fragment_is_named 'need CONFIG_PERFRING_WRITER=y' '# CONFIG_PERFRING_WRITER is not set'
run_case a_bad_fragment_is_named 'CR alone' $'# mine\rCONFIG_PERFRING_ZSTD=n'
run_case a_missing_compiler_chooses_no_arch
run_case fragments_apply_to_a_config_that_is_there
run_case later_fragments_win
run_case a_fragment_switches_off_part_of_a_whole_config
run_case a_missing_library_is_named '#error "missing"'
run_case a_missing_library_is_named '/* too old */'
run_case a_bad_toolchain_is_named
run_case a_new_arch_is_checked_against_the_old_compiler
run_case an_unknown_defconfig_gets_the_list
run_case a_config_from_windows_means_the_same
run_case savedefconfig_gives_back_the_same_config
run_case menuconfig_saves_a_choice
run_case every_target_in_the_help_exists
