/* SPDX-License-Identifier: MIT */
/* What each arch's registers.h fills in. Programs use <perfring/arch.h>. */
#ifndef PERFRING_ARCH_TABLE_H
#define PERFRING_ARCH_TABLE_H

#include <perfring/compiler.h>
#include <perfring/config.h>

enum perfring_arch {
	PERFRING_ARCH_UNKNOWN,
	PERFRING_ARCH_X86_32,
	PERFRING_ARCH_X86_64,
	PERFRING_ARCH_ARM,
	PERFRING_ARCH_ARM64,
	PERFRING_ARCH_RISCV64,
	PERFRING_ARCH_MIPS,
	PERFRING_ARCH_POWERPC,
	PERFRING_ARCH_S390,
	PERFRING_ARCH_COUNT,
};

/* Numbers are bits of attr.sample_regs_user. */
struct perfring_register_table {
	uint8_t sp, ip;
	uint64_t mask; /* those that its kernel accepts with any event */
	/* For each register, a second slot in which a 64-bit kernel gives it, or 0. */
	const uint8_t *copies;
	uint8_t copy_count;
};

struct perfring_arch_table {
	const char *name;
	const char *aliases[2]; /* patterns for perfring_arch_name_matches() */
	uint16_t elf_machine;
	uint8_t plt_header_size; /* bytes before the first stub; 0 if .plt is no row of stubs */
	enum perfring_arch arch_32, arch_64;		 /* of its tasks of each width */
	const struct perfring_register_table *registers; /* NULL if configured out */
};

#endif
