/* SPDX-License-Identifier: MIT */
/* What may be running behind a direct call: a check on the return address that it leaves. */
#ifndef PERFRING_ARCH_ARM_CALLEE_H
#define PERFRING_ARCH_ARM_CALLEE_H

#include "explore.h"

/* The code that can run behind the call before this return address, if that is known. */
bool perfring_arm_find_callee(struct arm_code *code, uint32_t address, struct arm_extent *callee);

#endif
