/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_RISCV64_REGISTERS_H
#define PERFRING_ARCH_RISCV64_REGISTERS_H

#include <perfring/arch/table.h>

enum {
	PERFRING_RISCV64_PC = 0,
	PERFRING_RISCV64_RA = 1,
	PERFRING_RISCV64_SP = 2,
	PERFRING_RISCV64_FP = 8,
};

static inline const char *perfring_riscv64_register_name(unsigned int number)
{
	/* The pc takes the place of the zero register. 32-bit tasks have the same set. */
	static const char *const names[] = {
		"pc", "ra", "sp", "gp", "tp",  "t0",  "t1", "t2", "s0", "s1", "a0",
		"a1", "a2", "a3", "a4", "a5",  "a6",  "a7", "s2", "s3", "s4", "s5",
		"s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
	};

	return number < PERFRING_ARRAY_SIZE(names) ? names[number] : NULL;
}

static inline const struct perfring_arch_table *perfring_riscv64_table(void)
{
	static const struct perfring_register_table registers = {
		PERFRING_RISCV64_SP, PERFRING_RISCV64_PC, 0xffffffff, NULL, 0,
	};
	static const struct perfring_arch_table table = {
		"riscv64",
		{ "riscv" },
		243, /* EM_RISCV */
		32,
		PERFRING_ARCH_RISCV64,
		PERFRING_ARCH_RISCV64,
		PERFRING_CONFIG_DECODE_RISCV64 ? &registers : NULL,
	};

	return &table;
}

#endif
