/* SPDX-License-Identifier: MIT */
/* A signal's context has the trap's number, its code and a signal mask, and then r0 to r15. */
#ifndef PERFRING_ARCH_ARM_CONTEXT_H
#define PERFRING_ARCH_ARM_CONTEXT_H

#include <perfring/arch/arm/registers.h>

#define PERFRING_TARGET_SP PERFRING_ARM_SP
#define PERFRING_TARGET_PC PERFRING_ARM_PC

/* `number` is one of PERFRING_TARGET_DUMP_REGISTERS. */
static inline unsigned long perfring_context_register(const unsigned long *context,
						      unsigned int number)
{
	return context[3 + number];
}

#endif
