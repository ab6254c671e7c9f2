/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_X86_64_REGISTERS_H
#define PERFRING_ARCH_X86_64_REGISTERS_H

#include <perfring/arch/table.h>

enum {
	PERFRING_X86_64_BP = 6,
	PERFRING_X86_64_SP = 7,
	PERFRING_X86_64_IP = 8,
};

static inline const char *perfring_x86_64_register_name(unsigned int number)
{
	/* The kernel refuses ds to gs, and gives xmm only with precise hardware events. */
	static const char *const names[] = {
		"ax",	    "bx",	"cx",	    "dx",	"si",	    "di",	"bp",
		"sp",	    "ip",	"flags",    "cs",	"ss",	    "ds",	"es",
		"fs",	    "gs",	"r8",	    "r9",	"r10",	    "r11",	"r12",
		"r13",	    "r14",	"r15",	    NULL,	NULL,	    NULL,	NULL,
		NULL,	    NULL,	NULL,	    NULL,	"xmm0_lo",  "xmm0_hi",	"xmm1_lo",
		"xmm1_hi",  "xmm2_lo",	"xmm2_hi",  "xmm3_lo",	"xmm3_hi",  "xmm4_lo",	"xmm4_hi",
		"xmm5_lo",  "xmm5_hi",	"xmm6_lo",  "xmm6_hi",	"xmm7_lo",  "xmm7_hi",	"xmm8_lo",
		"xmm8_hi",  "xmm9_lo",	"xmm9_hi",  "xmm10_lo", "xmm10_hi", "xmm11_lo", "xmm11_hi",
		"xmm12_lo", "xmm12_hi", "xmm13_lo", "xmm13_hi", "xmm14_lo", "xmm14_hi", "xmm15_lo",
		"xmm15_hi",
	};

	return number < PERFRING_ARRAY_SIZE(names) ? names[number] : NULL;
}

static inline const struct perfring_arch_table *perfring_x86_64_table(void)
{
	static const struct perfring_register_table registers = {
		PERFRING_X86_64_SP, PERFRING_X86_64_IP, 0xff0fff, NULL, 0,
	};
	static const struct perfring_arch_table table = {
		"x86_64",
		{ "amd64" },
		62, /* EM_X86_64 */
		16,
		PERFRING_ARCH_X86_32,
		PERFRING_ARCH_X86_64,
		PERFRING_CONFIG_DECODE_X86_64 ? &registers : NULL,
	};

	return &table;
}

#endif
