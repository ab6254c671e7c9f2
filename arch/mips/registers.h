/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_MIPS_REGISTERS_H
#define PERFRING_ARCH_MIPS_REGISTERS_H

#include <perfring/arch/table.h>

enum {
	PERFRING_MIPS_SP = 29,
	PERFRING_MIPS_PC = 0,
};

static inline const char *perfring_mips_register_name(unsigned int number)
{
	/* r26 and r27 are the kernel's, and read as 0. */
	static const char *const names[] = {
		"pc",  "r1",  "r2",  "r3",  "r4",  "r5",  "r6",	 "r7",	"r8",  "r9",  "r10",
		"r11", "r12", "r13", "r14", "r15", "r16", "r17", "r18", "r19", "r20", "r21",
		"r22", "r23", "r24", "r25", "r26", "r27", "r28", "r29", "r30", "r31",
	};

	return number < PERFRING_ARRAY_SIZE(names) ? names[number] : NULL;
}

static inline const struct perfring_arch_table *perfring_mips_table(void)
{
	static const struct perfring_register_table registers = {
		PERFRING_MIPS_SP, PERFRING_MIPS_PC, 0xf3ffffff, NULL, 0,
	};
	static const struct perfring_arch_table table = {
		"mips",
		{ "mips*" },
		8, /* EM_MIPS */
		0,
		PERFRING_ARCH_MIPS,
		PERFRING_ARCH_MIPS,
		PERFRING_CONFIG_DECODE_MIPS ? &registers : NULL,
	};

	return &table;
}

#endif
