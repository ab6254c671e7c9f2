/* SPDX-License-Identifier: MIT */
/* A signal's context has the fault's address, and then x0 to x30, sp and pc. */
#ifndef PERFRING_ARCH_ARM64_CONTEXT_H
#define PERFRING_ARCH_ARM64_CONTEXT_H

#include <perfring/arch/arm64/registers.h>

#define PERFRING_TARGET_SP PERFRING_ARM64_SP
#define PERFRING_TARGET_PC PERFRING_ARM64_PC

/* `number` is one of PERFRING_TARGET_DUMP_REGISTERS. */
static inline unsigned long perfring_context_register(const unsigned long *context,
						      unsigned int number)
{
	return context[1 + number];
}

#endif
