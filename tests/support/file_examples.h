/* SPDX-License-Identifier: MIT */
/* Recordings that the reader's tests and the fuzzers' seeds start from. All work on `file`. */
#ifndef TESTS_SUPPORT_FILE_EXAMPLES_H
#define TESTS_SUPPORT_FILE_EXAMPLES_H

#include "support/file_builder.h"

/* A form is any mix of these. */
enum {
	SWAPPED = 1,
	PIPE = 2,
	FORMS = 4,
};

/* Its samples have an IDENTIFIER, IP, TID, TIME and PERIOD. */
extern const struct perfring_event example_event;
#define EXAMPLE_SAMPLE_SIZE 48U

/* Two such events: config 0 with the ids 10 and 11, and tracepoint 300 with 20 and 21. */
void start_example(int form);
void add_example_events(void);

/* Numbered from `first`, which is also the address and the time. They are the first event's. */
void add_samples(uint32_t first, uint32_t count);

/* Ends file.record with a trailer of the first event's, and adds it. */
void add_with_trailer(void);

/* A FINISHED_ROUND with the feature table in it, where the header says that the data ends. */
void add_checkpoint(void);

/* Appends tracing data to file.record that names tracepoint 300 "sched:sched_switch". */
void build_tracing_data(void);

/* Each type that is no wrapper and no ATTR, with one sample; and each feature of perf's. */
void add_every_record(void);
void add_every_feature(void);

/* Three samples, and a symbol in each kind of table: see reader_simpleperf_test.c. */
void build_simpleperf_example(void);

#endif
