/* SPDX-License-Identifier: MIT */
/* Where a signal's context has each register. One word holds cs, gs, fs and ss. */
#ifndef PERFRING_ARCH_X86_64_CONTEXT_H
#define PERFRING_ARCH_X86_64_CONTEXT_H

#include <perfring/arch/x86_64/registers.h>

#define PERFRING_TARGET_SP PERFRING_X86_64_SP
#define PERFRING_TARGET_PC PERFRING_X86_64_IP

/* `number` is one of PERFRING_TARGET_DUMP_REGISTERS. */
static inline unsigned long perfring_context_register(const unsigned long *context,
						      unsigned int number)
{
	static const uint8_t places[] = { 13, 11, 14, 12, 9, 8, 10, 15, 16, 17 };

	if (number < PERFRING_ARRAY_SIZE(places))
		return context[places[number]];
	if (number >= 16)
		return context[number - 16];
	return (uint16_t)(context[18] >> (number == 10 ? 0 : 48));
}

#endif
