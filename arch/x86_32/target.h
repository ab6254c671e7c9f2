/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_X86_32_TARGET_H
#define PERFRING_ARCH_X86_32_TARGET_H

#if !defined(__i386__)
#error "perfring is configured for x86_32, and this compiler builds for another CPU"
#endif

#define PERFRING_TARGET_ARCH PERFRING_ARCH_X86_32
#define PERFRING_TARGET_CONTEXT_H "perfring/arch/x86_32/context.h"
#define PERFRING_TARGET_COUNTER_H "perfring/arch/x86_64/counter.h"

/* What a stack copy comes with. No ds, es, fs or gs: a 64-bit kernel refuses them. */
#define PERFRING_TARGET_DUMP_REGISTERS 0xfffULL

#endif
