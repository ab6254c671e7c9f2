/* SPDX-License-Identifier: MIT */
/* The walk over tracing data, which is not trusted. */
#ifndef PERFRING_READ_TRACING_DATA_H
#define PERFRING_READ_TRACING_DATA_H

#include <perfring/sample.h>

/* These point into the data. Only `system` ends in a NUL. */
struct perfring_format_file {
	const char *system;
	struct perfring_bytes name, text;
	uint64_t id;
};

struct perfring_tracing_walk {
	/* The caller's. An error ends the walk. */
	int (*on_format)(const struct perfring_format_file *file, void *context);
	void *context;

	bool is_big_endian;
	uint8_t long_size;
	struct perfring_bytes strings; /* tracefs's printk_formats; may be empty */
};

/* Returns 0, -EBADMSG, or the callback's error. */
int perfring_walk_tracing_data(struct perfring_tracing_walk *walk, struct perfring_bytes data);

#endif
