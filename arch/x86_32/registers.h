/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_X86_32_REGISTERS_H
#define PERFRING_ARCH_X86_32_REGISTERS_H

#include <perfring/arch/table.h>

enum {
	PERFRING_X86_32_BP = 6,
	PERFRING_X86_32_SP = 7,
	PERFRING_X86_32_IP = 8,
};

static inline const char *perfring_x86_32_register_name(unsigned int number)
{
	/* A 64-bit kernel numbers them alike. */
	static const char *const names[] = {
		"ax", "bx",    "cx", "dx", "si", "di", "bp", "sp",
		"ip", "flags", "cs", "ss", "ds", "es", "fs", "gs",
	};

	return number < PERFRING_ARRAY_SIZE(names) ? names[number] : NULL;
}

static inline const struct perfring_arch_table *perfring_x86_32_table(void)
{
	static const struct perfring_register_table registers = {
		PERFRING_X86_32_SP, PERFRING_X86_32_IP, 0xffff, NULL, 0,
	};
	static const struct perfring_arch_table table = {
		"x86_32",
		{ "i?86", "x86" },
		3, /* EM_386 */
		16,
		PERFRING_ARCH_X86_32,
		PERFRING_ARCH_X86_64,
		PERFRING_CONFIG_DECODE_X86_32 ? &registers : NULL,
	};

	return &table;
}

#endif
