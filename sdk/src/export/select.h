/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_EXPORT_SELECT_H
#define PERFRING_EXPORT_SELECT_H

#include <perfring/export.h>

/* In the unit of source->weight. */
uint64_t perfring_weight_of(const struct perfring_export *source,
			    const struct perfring_profile_entry *entry);

#endif
