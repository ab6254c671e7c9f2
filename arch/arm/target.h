/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_ARM_TARGET_H
#define PERFRING_ARCH_ARM_TARGET_H

#if !defined(__arm__)
#error "perfring is configured for arm, and this compiler builds for another CPU"
#endif

#define PERFRING_TARGET_ARCH PERFRING_ARCH_ARM
#define PERFRING_TARGET_CONTEXT_H "perfring/arch/arm/context.h"

/* What a stack copy comes with: r0 to r15, which an arm64 kernel accepts too. */
#define PERFRING_TARGET_DUMP_REGISTERS 0xffffULL

#endif
