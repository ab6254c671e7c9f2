/* SPDX-License-Identifier: MIT */
/* From the other byte order to this CPU's, in place. */
#ifndef PERFRING_READ_SWAP_H
#define PERFRING_READ_SWAP_H

#include <perfring/record.h>

/* An attr of any size, with any alignment. */
void perfring_swap_attr(uint8_t *attr, uint32_t size);

/*
 * All behind the header of the record at `data`, which `record` views. It stays within the record;
 * whether that is whole is for the caller to check afterwards. A FEATURE's payload is left.
 */
void perfring_swap_record(const struct perfring_record *record, uint8_t *data);

#endif
