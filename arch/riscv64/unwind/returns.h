/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_RISCV64_RETURNS_H
#define PERFRING_ARCH_RISCV64_RETURNS_H

#include "symbol/unwind/state.h"

enum {
	RISCV_RA = 1,
	RISCV_SP,
	RISCV_PC = 32
};

/* From the way that the code takes to its return. Returns false if it finds none. */
bool perfring_riscv64_return_rule(struct perfring_site *site, struct perfring_rule *rule);

#endif
