/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_GENERIC_TARGET_H
#define PERFRING_ARCH_GENERIC_TARGET_H

#define PERFRING_TARGET_ARCH PERFRING_ARCH_UNKNOWN

/* With no register table, a stack copy could not be unwound. */
#define PERFRING_TARGET_DUMP_REGISTERS 0ULL

#endif
