/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_ARCH_ARM64_LEAF_H
#define PERFRING_ARCH_ARM64_LEAF_H

#include "symbol/unwind/state.h"

enum {
	ARM64_FP = 29,
	ARM64_LR,
	ARM64_SP,
	ARM64_PC
};

/* For interrupted code that provably has no frame. Returns false for any other. */
bool perfring_arm64_leaf_rule(struct perfring_site *site, struct perfring_rule *rule);

#endif
