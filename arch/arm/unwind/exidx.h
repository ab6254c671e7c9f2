/* SPDX-License-Identifier: MIT */
/* The tables of the Arm exception handling ABI: .ARM.exidx, and longer entries in .ARM.extab. */
#ifndef PERFRING_ARCH_ARM_EXIDX_H
#define PERFRING_ARCH_ARM_EXIDX_H

#include "model.h"

struct perfring_range perfring_exidx_extra(const struct perfring_section_copy *exidx);
uint64_t perfring_exidx_coverage(const struct perfring_section_copy *exidx);
/* Takes the model from a call in the function at `address` to its return, if a table says how. */
bool perfring_exidx_run(struct arm_model *model, uint32_t address);
bool perfring_exidx_covers(const struct perfring_section_copy *exidx, uint32_t address);
bool perfring_exidx_starts_at(const struct perfring_section_copy *exidx, uint32_t address);

#endif
