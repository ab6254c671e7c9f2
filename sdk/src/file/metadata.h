/* SPDX-License-Identifier: MIT */
/* What a recording says beyond its events' attrs and names (CONFIG_PERFRING_METADATA). */
#ifndef PERFRING_FILE_METADATA_H
#define PERFRING_FILE_METADATA_H

#include "file/encoder.h"

/* Returns false, with nothing put, for a feature that is not there or is not to be written. */
bool perfring_put_other_feature(struct perfring_encoder *out, uint32_t feature);

/* All that a pipe needs of this, if it has one open event with just a short name. */
void perfring_put_name_record(struct perfring_encoder *out);

#endif
