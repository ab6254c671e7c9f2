/* SPDX-License-Identifier: MIT */
/* Where a signal's context has each register. */
#ifndef PERFRING_ARCH_X86_32_CONTEXT_H
#define PERFRING_ARCH_X86_32_CONTEXT_H

#include <perfring/arch/x86_32/registers.h>

#define PERFRING_TARGET_SP PERFRING_X86_32_SP
#define PERFRING_TARGET_PC PERFRING_X86_32_IP

/* `number` is one of PERFRING_TARGET_DUMP_REGISTERS. */
static inline unsigned long perfring_context_register(const unsigned long *context,
						      unsigned int number)
{
	static const uint8_t places[] = { 11, 8, 10, 9, 5, 4, 6, 7, 14, 16, 15, 18 };

	return context[places[number]];
}

#endif
