/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_ARM64_TARGET_H
#define PERFRING_ARCH_ARM64_TARGET_H

#if !defined(__aarch64__)
#error "perfring is configured for arm64, and this compiler builds for another CPU"
#endif

#define PERFRING_TARGET_ARCH PERFRING_ARCH_ARM64
#define PERFRING_TARGET_CONTEXT_H "perfring/arch/arm64/context.h"
#define PERFRING_TARGET_COUNTER_H "perfring/arch/arm64/counter.h"

/* What a stack copy comes with: x0 to x30, sp and pc. */
#define PERFRING_TARGET_DUMP_REGISTERS 0x1ffffffffULL

#endif
