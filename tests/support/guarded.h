/* SPDX-License-Identifier: MIT */
/* Memory that ends at an unmapped page, so that a read past it crashes without a sanitizer. */
#ifndef TESTS_SUPPORT_GUARDED_H
#define TESTS_SUPPORT_GUARDED_H

#include <stddef.h>

/* Zeroed, and aligned as far as `size` is. It lasts as long as the test. */
void *guarded_memory(size_t size);

/* A copy of up to 64 KiB, rounded up to 8 bytes with non-zeros. It lasts until the next call. */
void *guarded_copy(const void *data, size_t size);

#endif
