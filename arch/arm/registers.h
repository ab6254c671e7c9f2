/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_ARM_REGISTERS_H
#define PERFRING_ARCH_ARM_REGISTERS_H

#include <perfring/arch/table.h>

enum {
	PERFRING_ARM_FP = 11,
	PERFRING_ARM_SP = 13,
	PERFRING_ARM_LR = 14,
	PERFRING_ARM_PC = 15,
};

static inline const char *perfring_arm_register_name(unsigned int number)
{
	/* "ip" is the scratch register r12, not the instruction pointer. */
	static const char *const names[] = {
		"r0", "r1", "r2",  "r3", "r4", "r5", "r6", "r7",
		"r8", "r9", "r10", "fp", "ip", "sp", "lr", "pc",
	};

	return number < PERFRING_ARRAY_SIZE(names) ? names[number] : NULL;
}

static inline const struct perfring_arch_table *perfring_arm_table(void)
{
	/* arm64 has sp, lr and pc in its own slots too, and not every release has the pc in 15. */
	static const uint8_t copies[] = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 31, 30, 32 };
	static const struct perfring_register_table registers = {
		PERFRING_ARM_SP, PERFRING_ARM_PC, 0xffff, copies, sizeof(copies),
	};
	static const struct perfring_arch_table table = {
		"arm",
		{ "arm*" },
		40, /* EM_ARM */
		20,
		PERFRING_ARCH_ARM,
		PERFRING_ARCH_ARM64,
		PERFRING_CONFIG_DECODE_ARM ? &registers : NULL,
	};

	return &table;
}

#endif
