#!/bin/bash
# SPDX-License-Identifier: MIT
# The kernel's and the modules' names, from another boot than the recorded one.
. tests/support/symbols.sh

kernel=(-M '9a000000,3010,9a000000,[kernel.kallsyms]_text')
module=(-M 'c0500000,4000,0,/lib/modules/snd-pcm.ko')

write_list() {
	printf '%b\n' '81000000 T _text' '81000100 T schedule' '81001000 t idle_loop' \
		'81002000 T last' '81003010 T _etext' '81004000 T late' 'c0100200 t pcm_close\t[snd_pcm]' \
		'c0100010 t pcm_open\t[snd_pcm]' 'c0200000 t other\t[other]' >list
}

reads_kallsyms_as_users_have_it() {
	write_list
	sed 's/$/\r/; 1s/^/\xef\xbb\xbf/' list >windows
	for copy in list windows; do
		names 9a001004 idle_loop+4 -k "$copy" "${kernel[@]}"
		names 9a00300f last+100f -k <(cat "$copy") "${kernel[@]}"
		names c0500204 pcm_close+4 -k <(cat "$copy") "${kernel[@]}" "${module[@]}"
		names c0500000 '?' -k "$copy" "${kernel[@]}" "${module[@]}"
	done
}

# At every length, a name is the right one or none.
reads_a_list_that_was_cut_short() {
	local size

	write_list
	for ((size = 40; size < $(stat -c %s list); size += 3)); do
		head -c "$size" list >part
		# Nothing shows a cut between two lines of a module.
		[[ $(tail -n 1 part) != *'close'*']' ]] || continue
		printf '%s\n' 9a000100 9a001000 9a002000 c0500010 c0500200 |
			"$locator" -k part "${kernel[@]}" "${module[@]}" 2>>stderr | xargs
	done >found
	sed -E '/^(schedule\+0|\?) (idle_loop\+0|\?) (last\+0|\?) (pcm_open\+0|\?) (pcm_close\+0|\?)$/d' found >wrong
	assert_empty wrong
	assert_contains found '^schedule\+0 \?'
	assert_contains stderr 'part: it is cut short'
}

# refuses_a_list SED_SCRIPT CAUSE
refuses_a_list() {
	write_list
	sed -i "$1" list
	names 9a001000 '?' -k list "${kernel[@]}" "${module[@]}"
	assert_contains stderr "^list: .*$2"
	names c0500010 '?' -k list "${kernel[@]}" "${module[@]}"
}

relocates_a_vmlinux() {
	echo 'void _text(void) {} void schedule(void) {}' >kernel.c
	gcc -nostdlib -static -Wl,-Ttext=0x1000000,-e,_text,--build-id -o vmlinux kernel.c
	address=$(address_of vmlinux schedule $((0x99000000)))
	names "$address" schedule -v vmlinux "${kernel[@]}"
	assert_contains stderr 'is named, unverified'
	install -D vmlinux root/boot/vmlinux-6.1
	names "$address" schedule -H "board,6.1,$(uname -m)" -s root -b "$(id_of vmlinux)" "${kernel[@]}"
	assert_lacks stderr unverified
	names "$address" '?' -v vmlinux -b 0123456789abcdef "${kernel[@]}"
	assert_contains stderr 'its build id differs'
	names "$address" '?' -v vmlinux -M '9a000000,3010,9a000000,[kernel.kallsyms]_stext'
	assert_contains stderr 'lacks the symbol'
}

lays_a_module_out_as_the_kernel_does() {
	mkdir -p lib/modules
	as -o lib/modules/snd-pcm.ko <<-'END'
		.text; pcm_open: .skip 20
		.section .init.text, "ax"; pcm_init: .skip 100
		.section .text.unlikely, "ax"; .balign 64; pcm_fail: .skip 8
	END
	names c0500004 pcm_open+4 -s . "${module[@]}"
	names c0500020 '?' -s . "${module[@]}"
	names c0500040 pcm_fail -s . "${module[@]}" -M 'c0500020,10,0,[inside]'
}

names_this_kernel() {
	local text address

	read -r text address < <(awk '$3 == "_stext" { text = $1 }
		$3 == "schedule" { print text, $1 }' /proc/kallsyms) || skip_optional "there is no kallsyms"
	[[ $text == *[1-9a-f]* ]] || skip_optional "the kernel's addresses are hidden"
	names "$address" schedule -z $((200 * $(wc -l </proc/kallsyms))) -H here \
		-M "$text,10000000,$text,[kernel.kallsyms]_stext"
}

# The kernel's addresses were hidden from the recorder, and this may be another boot.
names_no_kernel_whose_place_is_unknown() {
	local hidden=(-M '0,0,0,[kernel.kallsyms]_text')

	[[ $(uname -m) != arm* ]] || skip_optional "32-bit Arm has no KASLR"
	names 81001004 '?' -H here "${hidden[@]}"
	assert_contains stderr 'does not say where the kernel lay'
	write_list
	names 81001004 idle_loop+4 -H here -k list "${hidden[@]}"
	assert_contains stderr 'is named, unverified'
}

# shift_lines FIRST BYTES: this kernel's kallsyms, with the addresses moved from that line on.
shift_lines() {
	perl -pe 'no warnings; s/^\w+/sprintf "%x", hex($&) + '"$2"'/e if $. >= '"$1" kallsyms
}

record_the_kernel() {
	need_perf_events
	cat /proc/kallsyms >kallsyms
	grep -q '^0*[1-9a-f].* _stext$' kallsyms || skip_optional "the kernel's addresses are hidden"
	"$PERFRING" record -q -e cpu-clock:k -F 4000 -o out.data "$@" -- \
		dd if=/dev/zero of=/dev/null count=100000 || skip_optional "the kernel may not be sampled"
}

# Leaves out.data with another build id, so that it is not this machine's kernel that tells.
disown_the_kernel() {
	local id

	id=$("$PERFRING" script -i out.data --show-mmap-events |
		sed -n 's/.*<\([0-9a-f]*\)>.*kernel.kallsyms.*/\1/p')
	perl -0777 -i -pe 'my $id = pack "H*", "'"$id"'"; s/\Q$id\E/~$id/ge' out.data
}

# report_with COPY CAUSE, which is empty if the copy serves.
report_with() {
	expect_status 0 "$PERFRING" report -i out.data --sort symbol --kallsyms "$1"
	if [[ $2 ]]; then
		assert_contains stderr "another kernel's: .*$2"
		assert_lacks stdout '% +[0-9]+ +[^0 ]'
	else
		assert_contains stdout 'read|write|syscall'
	fi
}

# tells_another_kernels_copy [FLAG...]: the last file of a series has its maps from a replay.
tells_another_kernels_copy() {
	local half

	record_the_kernel "$@"
	[[ -e out.data ]] || mv "$(find . -name 'out.data.*' | sort | tail -n 1)" out.data
	half=$(($(grep -n ' _etext$' kallsyms | cut -d: -f1) / 2))
	shift_lines "$half" 64 >late
	shift_lines 1000 64 >early
	shift_lines 1 -0x200000 >another_boot
	head -n $((half + 99)) late >middle
	tail -n +$((half + 100)) kallsyms >>middle
	report_with middle 'runs here'

	disown_the_kernel
	report_with another_boot ''
	report_with early 'first functions'
	if [[ $(uname -m) == x86_64 ]] && grep -q '[1-9a-f].* : Kernel code' /proc/iomem; then
		report_with late 'recorded size'
		report_with another_boot ''
		assert_lacks stderr unverified
	else
		report_with another_boot ''
		assert_contains stderr 'another_boot is unverified'
	fi
}

# As in a file of perfring 0.1.0, the map ends with the address space.
says_when_a_copy_is_unverified() {
	write_list
	names 9a001004 idle_loop+4 -k list -M '9a000000,65ffffff,9a000000,[kernel.kallsyms]_text'
	assert_contains stderr 'is named, unverified'
	names 9a001004 idle_loop+4 -k list "${kernel[@]}"
	assert_lacks stderr unverified

	# Another boot may have loaded another build of a module.
	names c0500010 pcm_open -k list "${kernel[@]}" "${module[@]}"
	assert_contains stderr 'snd_pcm. is named, unverified'
	names c0100010 pcm_open -k list -M '81000000,3010,81000000,[kernel.kallsyms]_text' \
		-M 'c0100000,4000,0,[snd_pcm]'
	assert_lacks stderr unverified
}

run_case reads_kallsyms_as_users_have_it
run_case reads_a_list_that_was_cut_short
run_case refuses_a_list 's/^[0-9a-f]*/00000000/' kptr_restrict
run_case refuses_a_list 's/.*/<html>/' 'not a list'
run_case refuses_a_list 1d 'lacks the symbol'
run_case refuses_a_list s/81003010/81003020/ "another kernel's"
run_case refuses_a_list s/81003010/81003008/ "another kernel's"
run_case relocates_a_vmlinux
run_case lays_a_module_out_as_the_kernel_does
run_case names_this_kernel
run_case names_no_kernel_whose_place_is_unknown
run_case tells_another_kernels_copy -g --switch-output=16K
run_case says_when_a_copy_is_unverified
