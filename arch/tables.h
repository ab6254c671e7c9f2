/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_TABLES_H
#define PERFRING_ARCH_TABLES_H

#include <perfring/arch/arm/registers.h>
#include <perfring/arch/arm64/registers.h>
#include <perfring/arch/mips/registers.h>
#include <perfring/arch/powerpc/registers.h>
#include <perfring/arch/riscv64/registers.h>
#include <perfring/arch/s390/registers.h>
#include <perfring/arch/x86_32/registers.h>
#include <perfring/arch/x86_64/registers.h>

static inline const struct perfring_arch_table *perfring_arch_table_of(enum perfring_arch arch)
{
	static const struct perfring_arch_table unknown = {
		"unknown", { NULL }, 0, 0, PERFRING_ARCH_UNKNOWN, PERFRING_ARCH_UNKNOWN, NULL,
	};

	switch (arch) {
	case PERFRING_ARCH_X86_32:
		return perfring_x86_32_table();
	case PERFRING_ARCH_X86_64:
		return perfring_x86_64_table();
	case PERFRING_ARCH_ARM:
		return perfring_arm_table();
	case PERFRING_ARCH_ARM64:
		return perfring_arm64_table();
	case PERFRING_ARCH_RISCV64:
		return perfring_riscv64_table();
	case PERFRING_ARCH_MIPS:
		return perfring_mips_table();
	case PERFRING_ARCH_POWERPC:
		return perfring_powerpc_table();
	case PERFRING_ARCH_S390:
		return perfring_s390_table();
	default:
		return &unknown;
	}
}

/* Apart from the tables, as each source file that uses one has its own copy, and few need names. */
static inline const char *perfring_register_name_of(enum perfring_arch arch, unsigned int number)
{
	switch (arch) {
	case PERFRING_ARCH_X86_32:
		return PERFRING_CONFIG_DECODE_X86_32 ? perfring_x86_32_register_name(number) : NULL;
	case PERFRING_ARCH_X86_64:
		return PERFRING_CONFIG_DECODE_X86_64 ? perfring_x86_64_register_name(number) : NULL;
	case PERFRING_ARCH_ARM:
		return PERFRING_CONFIG_DECODE_ARM ? perfring_arm_register_name(number) : NULL;
	case PERFRING_ARCH_ARM64:
		return PERFRING_CONFIG_DECODE_ARM64 ? perfring_arm64_register_name(number) : NULL;
	case PERFRING_ARCH_RISCV64:
		return PERFRING_CONFIG_DECODE_RISCV64 ? perfring_riscv64_register_name(number)
						      : NULL;
	case PERFRING_ARCH_MIPS:
		return PERFRING_CONFIG_DECODE_MIPS ? perfring_mips_register_name(number) : NULL;
	case PERFRING_ARCH_POWERPC:
		return PERFRING_CONFIG_DECODE_POWERPC ? perfring_powerpc_register_name(number)
						      : NULL;
	case PERFRING_ARCH_S390:
		return PERFRING_CONFIG_DECODE_S390 ? perfring_s390_register_name(number) : NULL;
	default:
		return NULL;
	}
}

#endif
