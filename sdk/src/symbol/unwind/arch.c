/* SPDX-License-Identifier: MIT */
#include "symbol/unwind/arch.h"

#include <perfring/config.h>

const struct perfring_unwind_arch *perfring_unwind_arch_of(enum perfring_arch arch)
{
	if (PERFRING_CONFIG_DECODE_X86_32 && arch == PERFRING_ARCH_X86_32)
		return &perfring_x86_32_unwinding;
	if (PERFRING_CONFIG_DECODE_X86_64 && arch == PERFRING_ARCH_X86_64)
		return &perfring_x86_64_unwinding;
	if (PERFRING_CONFIG_DECODE_ARM && arch == PERFRING_ARCH_ARM)
		return &perfring_arm_unwinding;
	if (PERFRING_CONFIG_DECODE_ARM64 && arch == PERFRING_ARCH_ARM64)
		return &perfring_arm64_unwinding;
	if (PERFRING_CONFIG_DECODE_RISCV64 && arch == PERFRING_ARCH_RISCV64)
		return &perfring_riscv64_unwinding;
	return NULL;
}
