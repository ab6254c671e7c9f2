/* SPDX-License-Identifier: MIT */
/* What a recording says beyond its events' attrs and names (CONFIG_PERFRING_METADATA). */
#ifndef PERFRING_FILE_METADATA_H
#define PERFRING_FILE_METADATA_H

#include "file/encoder.h"

/* Returns false, with nothing put, for a feature that is not there or is not to be written. */
bool perfring_put_other_feature(struct encoder *out, uint32_t feature);

/* Puts what perf takes only from records. */
void perfring_put_first_records(struct encoder *out);

#endif
