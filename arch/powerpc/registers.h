/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_POWERPC_REGISTERS_H
#define PERFRING_ARCH_POWERPC_REGISTERS_H

#include <perfring/arch/table.h>

enum {
	PERFRING_POWERPC_SP = 1,
	PERFRING_POWERPC_PC = 32,
};

static inline const char *perfring_powerpc_register_name(unsigned int number)
{
	/* Only some CPUs give those from mmcr0 on. */
	static const char *const names[] = {
		"r0",	 "r1",	  "r2",	   "r3",    "r4",    "r5",    "r6",    "r7",	  "r8",
		"r9",	 "r10",	  "r11",   "r12",   "r13",   "r14",   "r15",   "r16",	  "r17",
		"r18",	 "r19",	  "r20",   "r21",   "r22",   "r23",   "r24",   "r25",	  "r26",
		"r27",	 "r28",	  "r29",   "r30",   "r31",   "nip",   "msr",   "orig_r3", "ctr",
		"link",	 "xer",	  "ccr",   "softe", "trap",  "dar",   "dsisr", "sier",	  "mmcra",
		"mmcr0", "mmcr1", "mmcr2", "mmcr3", "sier2", "sier3", "pmc1",  "pmc2",	  "pmc3",
		"pmc4",	 "pmc5",  "pmc6",  "sdar",  "siar",
	};

	return number < PERFRING_ARRAY_SIZE(names) ? names[number] : NULL;
}

static inline const struct perfring_arch_table *perfring_powerpc_table(void)
{
	static const struct perfring_register_table registers = {
		PERFRING_POWERPC_SP, PERFRING_POWERPC_PC, 0x1fffffffffff, NULL, 0,
	};
	static const struct perfring_arch_table table = {
		"powerpc",
		{ "ppc*", "powerpc*" },
		21, /* EM_PPC64 */
		0,
		PERFRING_ARCH_POWERPC,
		PERFRING_ARCH_POWERPC,
		PERFRING_CONFIG_DECODE_POWERPC ? &registers : NULL,
	};

	return &table;
}

#endif
