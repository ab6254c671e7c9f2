/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_RISCV64_TARGET_H
#define PERFRING_ARCH_RISCV64_TARGET_H

#if !defined(__riscv) || __riscv_xlen != 64
#error "perfring is configured for riscv64, and this compiler builds for another CPU"
#endif

#define PERFRING_TARGET_ARCH PERFRING_ARCH_RISCV64
#define PERFRING_TARGET_CONTEXT_H "perfring/arch/riscv64/context.h"

/* What a stack copy comes with: pc and x1 to x31. */
#define PERFRING_TARGET_DUMP_REGISTERS 0xffffffffULL

#endif
