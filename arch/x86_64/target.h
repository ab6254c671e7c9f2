/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_X86_64_TARGET_H
#define PERFRING_ARCH_X86_64_TARGET_H

#if !defined(__x86_64__)
#error "perfring is configured for x86_64, and this compiler builds for another CPU"
#endif

#define PERFRING_TARGET_ARCH PERFRING_ARCH_X86_64
#define PERFRING_TARGET_CONTEXT_H "perfring/arch/x86_64/context.h"
#define PERFRING_TARGET_COUNTER_H "perfring/arch/x86_64/counter.h"

/* What a stack copy comes with: all but the data segment registers. */
#define PERFRING_TARGET_DUMP_REGISTERS 0xff0fffULL

#endif
