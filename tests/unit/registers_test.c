/* SPDX-License-Identifier: MIT */
#include <glob.h>
#include <perfring/registers.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "support/test.h"

#define X86_32 PERFRING_ARCH_X86_32
#define X86_64 PERFRING_ARCH_X86_64
#define ARM PERFRING_ARCH_ARM
#define ARM64 PERFRING_ARCH_ARM64
#define RISCV64 PERFRING_ARCH_RISCV64
#define UNKNOWN PERFRING_ARCH_UNKNOWN

static void need_every_table(void)
{
	if (!(PERFRING_CONFIG_DECODE_X86_32 && PERFRING_CONFIG_DECODE_X86_64 &&
	      PERFRING_CONFIG_DECODE_ARM && PERFRING_CONFIG_DECODE_ARM64 &&
	      PERFRING_CONFIG_DECODE_RISCV64))
		test_skip_optional("this build does not decode every arch");
}

START_TEST(arch_strings_name_their_arch)
{
	static const char *const names[PERFRING_ARCH_COUNT][12] = {
		[UNKNOWN] = { "unknown", "", "a", "*", "i86", "i6860", "x86_", "x86_640", "sparc64",
			      "riscv32" },
		[X86_32] = { "x86_32", "x86", "i386", "i486", "i586", "i686" },
		[X86_64] = { "x86_64", "amd64" },
		[ARM] = { "arm", "armv5tejl", "armv7l", "armv7b", "armv8l", "armeb", "armel",
			  "armhf" },
		[ARM64] = { "arm64", "aarch64", "aarch64_be" },
		[RISCV64] = { "riscv64", "riscv" },
		[PERFRING_ARCH_MIPS] = { "mips", "mips64" },
		[PERFRING_ARCH_POWERPC] = { "powerpc", "ppc", "ppc64", "ppc64le" },
		[PERFRING_ARCH_S390] = { "s390", "s390x" },
	};

	for (enum perfring_arch arch = UNKNOWN; arch < PERFRING_ARCH_COUNT; arch++) {
		ck_assert_str_eq(perfring_arch_name(arch), names[arch][0]);
		for (const char *const *name = names[arch]; *name; name++)
			ck_assert_msg(perfring_arch_from_name(*name) == arch, "%s", *name);
	}
	ck_assert_str_eq(perfring_arch_name(PERFRING_ARCH_COUNT), "unknown");
}
END_TEST

START_TEST(the_abi_settles_a_tasks_arch)
{
	static const enum perfring_arch by_abi[][3] = {
		{ X86_32, X86_32, X86_64 },    { X86_64, X86_32, X86_64 },
		{ ARM, ARM, ARM64 },	       { ARM64, ARM, ARM64 },
		{ RISCV64, RISCV64, RISCV64 }, { UNKNOWN, UNKNOWN, UNKNOWN },
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(by_abi); i++)
		for (uint32_t abi = 0; abi < 3; abi++)
			ck_assert_int_eq(perfring_arch_for_abi(by_abi[i][0], abi), by_abi[i][abi]);
}
END_TEST

START_TEST(names_and_numbers_lead_to_each_other)
{
	static const struct {
		uint64_t mask, named;
	} tables[PERFRING_ARCH_COUNT] = {
		[X86_32] = { 0xffff, 0xffff },
		[X86_64] = { 0xff0fff, 0xffffffff00ffffff },
		[ARM] = { 0xffff, 0xffff },
		[ARM64] = { 0x1ffffffff, 0x4001ffffffff },
		[RISCV64] = { 0xffffffff, 0xffffffff },
		[PERFRING_ARCH_MIPS] = { 0xf3ffffff, 0xffffffff },
		[PERFRING_ARCH_POWERPC] = { 0x1fffffffffff, 0x7ffffffffffffff },
		[PERFRING_ARCH_S390] = { 0x3ffffffff, 0x3ffffffff },
	};

	need_every_table();
	for (enum perfring_arch arch = UNKNOWN; arch < PERFRING_ARCH_COUNT; arch++) {
		ck_assert_uint_eq(perfring_arch_register_mask(arch), tables[arch].mask);
		for (unsigned int number = 0; number < 300; number++) {
			const char *name = perfring_register_name(arch, number);

			ck_assert_int_eq(name != NULL,
					 number < 64 && tables[arch].named >> number & 1);
			if (name)
				ck_assert_int_eq(perfring_register_number(arch, name), number);
		}
		ck_assert_int_eq(perfring_register_number(arch, ""), -EINVAL);
		ck_assert_int_eq(perfring_register_number(arch, "spx"), -EINVAL);
	}
}
END_TEST

START_TEST(a_task_finds_its_registers_in_its_kernels_slots)
{
	enum {
		NONE = 99
	};
	static const struct {
		enum perfring_arch recorded;
		uint32_t abi;
		uint64_t mask;
		const char *name;
		uint64_t slot, ip, sp;
	} cases[] = {
		{ X86_64, 2, 0xff0fff, "r8", 16, 8, 7 },
		{ X86_64, 2, 0xff0fff, "ds", NONE, 8, 7 },
		{ X86_64, 2, 1ULL << 63 | 0x80, "xmm15_hi", 63, NONE, 7 },
		{ X86_64, 1, 0xff0fff, "bp", 6, 8, 7 },
		{ X86_64, 1, 0xff0fff, "r8", NONE, 8, 7 },
		{ X86_64, 0, 0, "ax", NONE, NONE, NONE },
		{ X86_32, 2, 0xfff, "ss", 11, 8, 7 },
		{ ARM, 1, 0xffff, "ip", 12, 15, 13 },
		{ ARM64, 2, 0x4001ffffffff, "vg", 46, 32, 31 },
		{ ARM64, 1, 0x1ffffffff, "fp", 11, 32, 31 },
		{ ARM64, 1, 0x1c0000000, "lr", 30, 32, 31 },
		{ ARM64, 1, 0xffff, "lr", 14, 15, 13 },
		{ RISCV64, 2, 0xffffffff, "s0", 8, 0, 2 },
		{ UNKNOWN, 2, 0xffffffff, "sp", NONE, NONE, NONE },
	};

	need_every_table();
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++) {
		uint64_t slots[64], value = NONE, ip = NONE, sp = NONE;
		const struct perfring_register_dump dump = { cases[i].abi, cases[i].mask, slots };
		struct perfring_registers registers;
		unsigned int number;

		for (uint32_t slot = 0, count = 0; slot < 64; slot++)
			if (dump.mask >> slot & 1)
				slots[count++] = slot;
		registers = perfring_registers_of(cases[i].recorded, &dump);
		number = (unsigned int)perfring_register_number(registers.arch, cases[i].name);
		ck_assert_int_eq(perfring_registers_get(&registers, number, &value),
				 cases[i].slot != NONE);
		ck_assert_int_eq(perfring_registers_ip(&registers, &ip), cases[i].ip != NONE);
		ck_assert_int_eq(perfring_registers_sp(&registers, &sp), cases[i].sp != NONE);
		ck_assert_msg(value == cases[i].slot && ip == cases[i].ip && sp == cases[i].sp,
			      "case %zu", i);
	}
}
END_TEST

/* The header is one enum, a name to a line, which counts up from 0 to the first *_MAX. */
static void expect_names_from(const char *path, const char *prefix, enum perfring_arch arch)
{
	FILE *header = fopen(path, "re");
	unsigned int number = 0;
	char line[256];

	ck_assert_ptr_nonnull(header);
	while (fgets(line, sizeof(line), header) && !strstr(line, "_MAX")) {
		char *name = strstr(line, prefix);
		const char *ours = perfring_register_name(arch, number);

		if (!name)
			continue;
		name += strlen(prefix);
		name[strcspn(name, ", \t\n")] = '\0';
		ck_assert_msg(ours && strcasecmp(ours, name) == 0, "%s: %s", path, name);
		number++;
	}
	fclose(header);
	ck_assert_int_eq(number, 64 - __builtin_clzll(perfring_arch_register_mask(arch)));
}

/* As text, so that the cross compilers' headers judge too. */
START_TEST(names_are_those_of_the_kernels_headers)
{
	static const struct {
		const char *triplet, *prefix;
		enum perfring_arch arch;
	} headers[] = {
		{ "x86_64-linux-gnu", "PERF_REG_X86_", X86_64 },
		{ "i[36]86-linux-gnu", "PERF_REG_X86_", X86_64 },
		{ "arm-linux-gnueabi*", "PERF_REG_ARM_", ARM },
		{ "aarch64-linux-gnu", "PERF_REG_ARM64_", ARM64 },
		{ "riscv64-linux-gnu", "PERF_REG_RISCV_", RISCV64 },
	};
	size_t judges = 0;

	need_every_table();
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(headers); i++) {
		char pattern[128];
		glob_t found;

		snprintf(pattern, sizeof(pattern), "/usr/{include/%s,%s/include}/asm/perf_regs.h",
			 headers[i].triplet, headers[i].triplet);
		if (glob(pattern, GLOB_BRACE, NULL, &found) == 0) {
			expect_names_from(found.gl_pathv[0], headers[i].prefix, headers[i].arch);
			judges++;
		}
		globfree(&found);
	}
	for (unsigned int number = 0; number < 16; number++)
		ck_assert_pstr_eq(perfring_register_name(X86_32, number),
				  perfring_register_name(X86_64, number));
	if (!judges)
		test_skip_optional("no <asm/perf_regs.h> lies where Debian puts it");
}
END_TEST

static bool kernel_accepts(uint64_t mask)
{
	const struct perfring_attr attr = {
		.type = PERFRING_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_type = PERFRING_SAMPLE_REGS_USER,
		.sample_regs_user = mask,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0UL);

	return fd >= 0 && close(fd) == 0;
}

START_TEST(the_mask_is_what_this_kernel_accepts)
{
	struct utsname system;
	uint64_t mask;

	test_need_perf_events();
	ck_assert_int_eq(uname(&system), 0);
	mask = perfring_arch_register_mask(perfring_arch_from_name(system.machine));
	if (!mask || !PERFRING_TARGET_DUMP_REGISTERS)
		test_skip_optional("this build has no register table for %s", system.machine);
	ck_assert(kernel_accepts(mask));
	ck_assert(kernel_accepts(PERFRING_TARGET_DUMP_REGISTERS));
	/* Above the last one are extensions, which depend on the CPU and the kernel's age. */
	for (int number = 0; mask >> number; number++)
		ck_assert_int_eq(kernel_accepts(1ULL << number), mask >> number & 1);
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("registers", arch_strings_name_their_arch, the_abi_settles_a_tasks_arch,
			names_and_numbers_lead_to_each_other,
			a_task_finds_its_registers_in_its_kernels_slots,
			names_are_those_of_the_kernels_headers,
			the_mask_is_what_this_kernel_accepts);
}
