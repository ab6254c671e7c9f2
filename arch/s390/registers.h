/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_S390_REGISTERS_H
#define PERFRING_ARCH_S390_REGISTERS_H

#include <perfring/arch/table.h>

enum {
	PERFRING_S390_SP = 15,
	PERFRING_S390_PC = 33,
};

static inline const char *perfring_s390_register_name(unsigned int number)
{
	/* "mask" is that of the program status word. */
	static const char *const names[] = {
		"r0",  "r1",  "r2",  "r3",  "r4",  "r5",  "r6",	 "r7",	"r8",	"r9", "r10", "r11",
		"r12", "r13", "r14", "r15", "f0",  "f1",  "f2",	 "f3",	"f4",	"f5", "f6",  "f7",
		"f8",  "f9",  "f10", "f11", "f12", "f13", "f14", "f15", "mask", "pc",
	};

	return number < PERFRING_ARRAY_SIZE(names) ? names[number] : NULL;
}

static inline const struct perfring_arch_table *perfring_s390_table(void)
{
	static const struct perfring_register_table registers = {
		PERFRING_S390_SP, PERFRING_S390_PC, 0x3ffffffff, NULL, 0,
	};
	static const struct perfring_arch_table table = {
		"s390",
		{ "s390*" },
		22, /* EM_S390 */
		32,
		PERFRING_ARCH_S390,
		PERFRING_ARCH_S390,
		PERFRING_CONFIG_DECODE_S390 ? &registers : NULL,
	};

	return &table;
}

#endif
