/* SPDX-License-Identifier: MIT */
/* These take the model to its function's return, and are false if nothing says how. */
#ifndef PERFRING_ARCH_ARM_LEAVE_H
#define PERFRING_ARCH_ARM_LEAVE_H

#include "model.h"

bool perfring_arm_leave_interrupted(struct arm_model *model);
/* model->pc is just behind the call. */
bool perfring_arm_leave_call(struct arm_model *model);

#endif
