/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_ARM_REGISTERS_H
#define PERFRING_ARCH_ARM_REGISTERS_H

#include <perfring/arch/table.h>

enum {
	PERFRING_ARM_FP = 11,
	PERFRING_ARM_SP = 13,
	PERFRING_ARM_LR = 14,
	PERFRING_ARM_PC = 15,
	/* Not every arm64 kernel copies the pc to slot 15. */
	PERFRING_ARM_PC_ON_ARM64 = 32,
};

static inline const struct perfring_arch_table *perfring_arm_table(void)
{
	/* "ip" is the scratch register r12, not the instruction pointer. */
	static const char *const names[] = {
		"r0", "r1", "r2",  "r3", "r4", "r5", "r6", "r7",
		"r8", "r9", "r10", "fp", "ip", "sp", "lr", "pc",
	};
	static const struct perfring_register_table registers = {
		names,		 PERFRING_ARRAY_SIZE(names), PERFRING_ARM_SP,
		PERFRING_ARM_PC, PERFRING_ARM_PC_ON_ARM64,   0xffff,
	};
	static const struct perfring_arch_table table = {
		"arm",
		{ "armv*", "armeb", "armhf" },
		PERFRING_ARCH_ARM,
		PERFRING_ARCH_ARM64,
		PERFRING_CONFIG_DECODE_ARM ? &registers : NULL,
	};

	return &table;
}

#endif
