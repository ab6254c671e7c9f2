/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_ARM64_REGISTERS_H
#define PERFRING_ARCH_ARM64_REGISTERS_H

#include <perfring/arch/table.h>

enum {
	PERFRING_ARM64_FP = 29,
	PERFRING_ARM64_LR = 30,
	PERFRING_ARM64_SP = 31,
	PERFRING_ARM64_PC = 32,
};

static inline const char *perfring_arm64_register_name(unsigned int number)
{
	/* The kernel gives vg only on CPUs with SVE. */
	static const char *const names[] = {
		"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",  "x10", "x11",
		"x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23",
		"x24", "x25", "x26", "x27", "x28", "x29", "lr",	 "sp",	"pc",  NULL,  NULL,  NULL,
		NULL,  NULL,  NULL,  NULL,  NULL,  NULL,  NULL,	 NULL,	NULL,  NULL,  "vg",
	};

	return number < PERFRING_ARRAY_SIZE(names) ? names[number] : NULL;
}

static inline const struct perfring_arch_table *perfring_arm64_table(void)
{
	static const struct perfring_register_table registers = {
		PERFRING_ARM64_SP, PERFRING_ARM64_PC, 0x1ffffffff, NULL, 0,
	};
	static const struct perfring_arch_table table = {
		"arm64",
		{ "aarch64*" },
		183, /* EM_AARCH64 */
		32,
		PERFRING_ARCH_ARM,
		PERFRING_ARCH_ARM64,
		PERFRING_CONFIG_DECODE_ARM64 ? &registers : NULL,
	};

	return &table;
}

#endif
