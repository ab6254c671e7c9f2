/* SPDX-License-Identifier: MIT */
/* A sample does not say which instruction set ran, so the words around the pc have to. */
#ifndef PERFRING_ARCH_ARM_INSTRUCTION_SET_H
#define PERFRING_ARCH_ARM_INSTRUCTION_SET_H

#include "code.h"

enum arm_set {
	ARM_THUMB,
	ARM_A32,
	ARM_EITHER_SET
};

enum arm_set perfring_arm_set_at(struct arm_code *code, uint32_t address);

#endif
