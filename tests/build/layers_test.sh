#!/bin/bash
# SPDX-License-Identifier: MIT
# Lint's check of the layers finds each kind of breach, and only that.
. tests/support/build.sh

# is_refused FILE LINE REGEX
is_refused() {
	copy_tree tree
	mkdir -p "tree/${1%/*}"
	echo "$2" >>"tree/$1"
	expect_status 1 env -C tree ci/layers
	assert_equal "$(wc -l <stdout)" 1 "the number of complaints in '$(<stdout)'"
	assert_contains stdout "^$1:[0-9]+: .*$3"
}

# has_cycle FILE LINES REGEX
has_cycle() {
	copy_tree tree
	printf '%b\n' "$2" >>"tree/$1"
	expect_status 1 env -C tree ci/layers
	assert_contains stdout "$1:[0-9]+: $3.*: a cycle$"
}

run_case has_cycle sdk/src/file/slots.c '#include "file/encoder.h"' 'includes sdk/src/file/encoder.h'
run_case has_cycle sdk/src/symbol/table.c 'static void f(void)\n{\n\tperfring_load_elf(0);\n}' \
	'calls perfring_load_elf'
run_case is_refused sdk/src/linux/rings/new.c '#include "recorder/stage.h"' 'needs the recorder layer'
run_case is_refused sdk/src/linux/rings/new.c '#include <perfring/recorder.h>' 'the recorder layer'
run_case is_refused sdk/src/file/writer.c '#include "linux/rings/sampler.h"' 'needs the linux layer'
run_case is_refused sdk/src/file/writer.c '#include "../linux/rings/sampler.h"' 'start with its layer'
run_case is_refused sdk/src/symbol/maps.c '#include <perfring/profile.h>' 'needs the profile layer'
run_case is_refused sdk/src/symbol/maps.c '#include <liburing.h>' 'needs the linux layer'
run_case is_refused sdk/include/perfring/ring.h '#include <string.h>' 'core layer may not'
run_case is_refused sdk/include/perfring/writer.h '#include "base/span.h"' 'not a public header'
run_case is_refused arch/arm/target.h '#include <perfring/machine.h>' 'core layer may not'
run_case is_refused sdk/tool/main.c '#include "../src/base/span.h"' 'not a public header'
run_case is_refused sdk/tool/main.c '#include <perfring/internal/decode.h>' 'not a public header'
run_case is_refused examples/minimal.c '#include "linux/rings/sampler.h"' 'not a public header'
run_case is_refused sdk/src/recorder/loop.c '#ifdef __arm__' 'only arch/'
run_case is_refused sdk/tool/main.c '#if defined(__riscv)' 'only arch/'
run_case is_refused sdk/src/other/new.c '' 'no layer other'
