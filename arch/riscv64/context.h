/* SPDX-License-Identifier: MIT */
/* A signal's context has the registers in perf's order. */
#ifndef PERFRING_ARCH_RISCV64_CONTEXT_H
#define PERFRING_ARCH_RISCV64_CONTEXT_H

#include <perfring/arch/riscv64/registers.h>

#define PERFRING_TARGET_SP PERFRING_RISCV64_SP
#define PERFRING_TARGET_PC PERFRING_RISCV64_PC

/* `number` is one of PERFRING_TARGET_DUMP_REGISTERS. */
static inline unsigned long perfring_context_register(const unsigned long *context,
						      unsigned int number)
{
	return context[number];
}

#endif
