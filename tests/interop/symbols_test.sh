#!/bin/bash
# SPDX-License-Identifier: MIT
# Names from ELF files, where those are found, and what keeps wrong ones out.
. tests/support/symbols.sh

on_x86_64() {
	[[ $(uname -m) == x86_64 ]] || skip_optional "this is no x86-64 machine"
	"$@"
}

# As lld lays it out: four segments share the file's first pages, and no address is its offset.
names_packed_segments() {
	echo 'void first(void) {} int data = 1; const int fixed = 2; void shown(void) {}' >packed.c
	cat >packed.ld <<-'END'
		PHDRS { r PT_LOAD FLAGS(4); x PT_LOAD FLAGS(5); w PT_LOAD FLAGS(6); b PT_LOAD FLAGS(6); }
		SECTIONS {
			. = 0x200400; .rodata : { *(.rodata .eh_frame .note*) } :r
			. += 0x10000; .text : { *(.text) } :x
			. += 0x10000; .data : { *(.data) } :w
			. += 0x10000; .bss : { LONG(0) } :b
		}
	END
	gcc -nostdlib -static -Wl,-T,packed.ld,-e,first,--build-id=none -o packed packed.c
	map_of packed /packed
	names "$(address_of packed shown)" shown -s . -m "$map"
}

# objdump leaves these unnamed, but shows which slot each jumps through.
names_static_stubs() {
	local address slot

	link program -static
	map_of program /program
	readelf -rW program >relocations
	objdump -d -j .plt program | awk '/jmp +\*/ { print $1, $(NF - 1) }' | while read -r address slot; do
		echo "${address%:} 0 *ABS*+0x$(awk "/^0*$slot / { print \$NF }" relocations)@plt"
	done | agrees program -s . -m "$map"
}

# Leaves a stripped root/bin/app, its app.debug, and `whole`.
split_app() {
	link whole "$@"
	mkdir -p root/bin
	objcopy --only-keep-debug whole app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug whole root/bin/app
	map_of whole /bin/app
	id=$(id_of whole) hidden=$(address_of whole hidden)
	app=(${id:+-b "$id"} -m "$map")
}

place() { install -D "$1" "$2"; }

names_only_what_a_stripped_file_exports() {
	split_app -rdynamic
	names "$(address_of whole shown)" shown -s root "${app[@]}"
	names "$hidden" '?' -s root "${app[@]}"
	assert_contains stderr '^root/bin/.debug/app$'
}

reads_mini_debug_info() {
	need_tool xz
	split_app
	objcopy --strip-debug app.debug mini
	xz -0 mini
	objcopy --add-section .gnu_debugdata=mini.xz root/bin/app
	names "$hidden" hidden -s root "${app[@]}"
}

finds_debug_files() {
	local path

	split_app
	for path in "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" root/bin/app.debug \
		root/bin/.debug/app{,.debug} root/usr/lib/debug/bin/app.debug dbg/bin/.debug/app \
		"cache/.build-id/${id:0:2}/${id:2}/debug"; do
		place app.debug "$path"
		names "$hidden" hidden -s root -s dbg -c cache "${app[@]}"
		assert_contains stderr "is named, file $path"
		names "$hidden" hidden -s root -s dbg -c cache -m "$map"
		rm "$path"
	done
	place app.debug dbg/bin/.debug/app
	names "$hidden" hidden -s dbg "${app[@]}"
	place whole staging/bin/app
	names "$hidden" hidden -s root -s staging "${app[@]}"
	names "$hidden" hidden -H board,6.1,vax -s staging -m "$map"
}

# Without the image's offsets, the second page of its code could pass for the first.
does_not_place_part_of_a_debug_file() {
	echo '__asm__(".text; .skip 8192");' >more.c
	split_app more.c
	place app.debug dbg/bin/.debug/app
	IFS=, read -r start _ offset _ <<<"$map"
	names "$hidden" '?' -s dbg -b "$id" -m "$start,2000,$(printf %x $((0x$offset + 4096))),/bin/app"
}

checks_a_debug_link_by_its_checksum() {
	split_app -Wl,--build-id=none
	place app.debug root/bin/.debug/app.debug
	names "$hidden" hidden -s root "${app[@]}"
	echo >>root/bin/.debug/app.debug
	names "$hidden" '?' -s root "${app[@]}"
	assert_contains stderr 'its checksum differs'
}

checks_a_debug_file_by_its_sections() {
	echo '__asm__(".text; .skip 64");' >more.c
	split_app -Wl,--build-id=none
	objcopy --remove-section=.gnu_debuglink root/bin/app
	place whole staging/bin/app
	names "$hidden" hidden -s root -s staging "${app[@]}"
	link staging/bin/app -Wl,--build-id=none more.c
	names "$hidden" '?' -s root -s staging "${app[@]}"
	assert_contains stderr '^app is differs'
	assert_contains stderr 'its sections differ'
	head -c 3000 whole >staging/bin/app
	names "$hidden" '?' -s root -s staging "${app[@]}"
	assert_contains stderr 'it is cut short'
}

never_uses_another_build() {
	split_app
	link root/bin/app -UCHANGE -DCHANGE=2
	place root/bin/app root/bin/.debug/app
	names "$hidden" '?' -s root "${app[@]}"
	assert_contains stderr '^app is differs, file none'
	assert_contains stderr '^root/bin/app: its build id differs'
}

keeps_the_hosts_files_from_a_board() {
	local host

	split_app
	map_of whole "$PWD/whole"
	names "$hidden" hidden -H here -m "$map"
	names "$hidden" hidden -H board,1,armv7l -b "$id" -m "$map"
	for host in "board,$(uname -r),$(uname -m)" "$(uname -n),1,$(uname -m)" "$(uname -n),$(uname -r),vax"; do
		names "$hidden" '?' -H "$host" -m "$map"
		assert_contains stderr 'not tried here'
		names 1000 '?' -H "$host" -M '1000,1000,1000,[kernel.kallsyms]_text'
		assert_contains stderr '/proc/kallsyms: not tried'
	done
	ln -s "$PWD/whole" root/absolute
	ln -s ../whole root/relative
	for path in /absolute /relative /../whole "$PWD/whole"; do
		names "$hidden" '?' -H here -s root -m "${map%,*},$path"
	done
	names "$hidden" '?' -H board,1,s390x -s . -m "${map%,*},/whole"
}

does_so_on_a_kernel_without_openat2() {
	echo '#include <errno.h>
	long syscall(long number, ...) { errno = ENOSYS; return -1; }' | gcc -x c -shared -fPIC -o old.so -
	printf '#!/bin/sh\nASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=./old.so exec %q "$@"\n' \
		"$locator" >old
	chmod +x old
	locator=./old
	keeps_the_hosts_files_from_a_board
	place whole root/bin/app
	names "$hidden" hidden -s root -m "${map%,*},/bin/app"
}

# The program starts from a descriptor, so its path is sure to hold another by then.
survives_its_own_replacement() {
	need_perf_events
	cp "$EXAMPLES/hot_functions" program
	exec 3<program
	objcopy --redefine-sym heavy=impostor -R .note.gnu.build-id program other
	mv other program
	expect_status 0 /proc/self/fd/3
	assert_contains stdout '%'
	assert_lacks stdout impostor
}

# Its new debug file lies beside it.
refuses_a_replaced_file_with_no_build_id() {
	split_app -Wl,--build-id=none
	map_of whole "$PWD/whole"
	names "$hidden" hidden -H here -n whole -m "$map"
	mv whole old
	cp old whole
	place app.debug .debug/whole
	names "$hidden" '?' -H here -n old -m "$map"
	assert_contains stderr 'it was replaced since'
}

takes_a_containers_own_file() {
	unshare -Urm true || skip_optional "there are no user namespaces"
	split_app -Wl,--build-id=none
	place whole inside/app
	map_of whole "$PWD/root/bin/app"
	unshare -Urm sh -c 'mount --bind inside root/bin && touch ready && exec sleep infinity' &
	wait_until test -e ready
	names "$hidden" hidden -H here -p $! -n inside/app -m "$map"
	assert_contains stderr "file /proc/$!/root/"
}

places_pmclog_maps() {
	local text alignment entry

	split_app -no-pie
	read -r text alignment < <(readelf -lW whole | awk '/LOAD.* E 0x/ { print $3, $NF }')
	entry=$(readelf -h whole | awk '/Entry/ { print $NF }')
	for anchor in 0:$((text - text % alignment)) 1:0 2:$((entry)); do
		names "$hidden" hidden -s . -a "${anchor%:*}" \
			-m "$(printf %x $((bias + ${anchor#*:}))),10000000,0,/whole"
	done
}

# A writer's open returns once anyone has opened the FIFO to read.
opens_no_fifo_or_device() {
	mkfifo fifo
	{ : >fifo && touch opened; } &
	for path in "$PWD/fifo" /dev/null; do
		names 1000 '?' -H here -m "1000,1000,0,$path"
		assert_contains stderr "$path: not a regular file"
	done
	assert_absent opened
}

survives_damage_and_too_little_room() {
	local size

	split_app
	for size in 0 20 64 700 $(($(stat -c %s whole) - 70)); do
		head -c "$size" whole >root/bin/app
		names "$hidden" '?' -s root -m "$map"
		assert_contains stderr 'not an ELF file|cut short'
	done
	{ head -c 20 whole && head -c 4000000 /dev/zero | tr '\0' '\377'; } >root/bin/app
	names "$hidden" '?' -s root -m "$map"
	cp whole root/bin/app
	names "$hidden" '?' -z 600 -s root "${app[@]}"
	assert_contains stderr 'is no room'
}

follows_a_growing_jit_list() {
	local name

	mkdir tmp
	printf '1000 100 old name\r\n1200 10 half' >"tmp/perf-$$.map"
	coproc "$locator" -s . -p $$ -m 1000,1000,0,//anon
	ask() { echo "$1" >&"${COPROC[1]}" && read -r name <&"${COPROC[0]}" && [[ $name == "$2" ]]; }
	ask 1010 'old name+10'
	ask 1200 '?'
	printf 'way\nff0 80 new\n' >>"tmp/perf-$$.map"
	wait_until ask 1010 new+20
	ask 1200 halfway+0
}

names_the_vdso() {
	need_perf_events
	echo '#include <time.h>
	int main(void) { struct timespec t; while (clock() < 50000) for (int i = 0; i < 9999; i++)
		time(0), clock_getres(CLOCK_MONOTONIC, &t); }' | gcc -x c -o clock -
	"$PERFRING" record -e cpu-clock:u -F 4000 -o out.data -- ./clock
	expect_status 0 "$locator" -i out.data
	grep -q vdso stdout || skip_optional "this kernel's vDSO does not tell the time"
	assert_contains stdout '(time|clock_getres) \[vdso\]'
}

# The program would end at the allocator's first call. Its stdout needs no buffer.
hot_functions_needs_no_heap() {
	need_perf_events
	if ! nm "$EXAMPLES/hot_functions" | grep asan_init; then
		echo '#include <stdio.h>
		__attribute__((constructor)) static void start(void) { setbuf(stdout, 0); }
		void *malloc(size_t n) { __builtin_trap(); }
		void *calloc(size_t n, size_t m) { __builtin_trap(); }
		void *realloc(void *p, size_t n) { __builtin_trap(); }' | gcc -x c -shared -fPIC -o trap.so -
		preload=$PWD/trap.so
	fi
	expect_status 0 env LD_PRELOAD="${preload:-}" "$EXAMPLES/hot_functions"
	assert_equal "$(awk 'NR <= 2 { print $2 }' stdout | xargs)" 'heavy light'
}

names_from_simpleperfs_tables() {
	need_corpus
	expect_status 0 "$locator" -i "$PERFRING_CORPUS/simpleperf/perf_with_symbols.data"
	assert_contains stdout '^native_write_msr_safe \[kernel'
	assert_lacks stdout '^\?'
	# It says that the kernel's symbols were not available.
	expect_status 0 "$locator" -i "$PERFRING_CORPUS/simpleperf/perf_with_add_counter.data"
	assert_contains stdout '^_dl_addr libc'
	assert_lacks stdout '^[^?].*kernel'
}

run_case agrees_with_binutils
run_case agrees_with_binutils -no-pie
run_case agrees_with_binutils -Wl,-z,now,-z,noseparate-code
run_case on_x86_64 agrees_with_binutils -fcf-protection -Wl,-z,ibtplt
run_case on_x86_64 agrees_with_binutils -shared -fPIC -DTLS -mtls-dialect=gnu2
run_case on_x86_64 names_static_stubs
run_case names_packed_segments
run_case names_only_what_a_stripped_file_exports
run_case reads_mini_debug_info
run_case finds_debug_files
run_case does_not_place_part_of_a_debug_file
run_case checks_a_debug_link_by_its_checksum
run_case checks_a_debug_file_by_its_sections
run_case never_uses_another_build
run_case keeps_the_hosts_files_from_a_board
run_case does_so_on_a_kernel_without_openat2
run_case survives_its_own_replacement
run_case refuses_a_replaced_file_with_no_build_id
run_case takes_a_containers_own_file
run_case places_pmclog_maps
run_case opens_no_fifo_or_device
run_case survives_damage_and_too_little_room
run_case follows_a_growing_jit_list
run_case names_the_vdso
run_case hot_functions_needs_no_heap
run_case names_from_simpleperfs_tables
