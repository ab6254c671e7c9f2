/* SPDX-License-Identifier: MIT */
/* What the doctor's checks share. Times are nanoseconds of CLOCK_MONOTONIC. */
#ifndef PERFRING_LINUX_DOCTOR_H
#define PERFRING_LINUX_DOCTOR_H

#include <perfring/doctor.h>
#include <perfring/ring.h>
#include <perfring/sample.h>

#include "base/clock.h"
#include "linux/targets/cpus.h"

#define PERFRING_MS 1000000ULL

struct perfring_exam {
	struct perfring_check *checks;
	struct perfring_cpus online;
	bool user_only;	   /* the kernel must be excluded */
	uint64_t deadline; /* for all of it */
};

/* verdict.c: each of these settles a check, and sets its detail. */
__attribute__((format(printf, 2, 3))) void perfring_check_pass(struct perfring_check *check,
							       const char *format, ...);
__attribute__((format(printf, 3, 4))) void
perfring_check_fail(struct perfring_check *check, const char *fix, const char *format, ...);
/* `text` reads "CAUSE; FIX". */
void perfring_check_fail_as(struct perfring_check *check, const char *text);
/* `cause` is 0 or a negative errno. */
void perfring_check_skip(struct perfring_check *check, const char *reason, int cause);

/* trial.c: one event on the calling thread, with the smallest ring. It must not move. */
struct perfring_trial {
	struct perfring_event event;
	struct perfring_ring ring;
	void *mapping;
	int fd;
	uint64_t scratch[32];

	/* After the end. */
	uint64_t count, time_running;
};

/* The time that lies `span` ahead, or the exam's deadline if that is sooner. */
uint64_t perfring_exam_allow(const struct perfring_exam *exam, uint64_t span);

/* cpu-clock, in user mode. */
struct perfring_event perfring_trial_clock(void);

/* Opens it disabled, on one CPU or with -1 on any. Returns a descriptor or a negative errno. */
int perfring_trial_open(const struct perfring_event *event, int cpu);

/* Opens and closes it. Returns 0 or a negative errno. */
int perfring_trial_opens(const struct perfring_event *event, int cpu);

/* Starts trial->event, which stops by itself after that many samples. Returns 0 or an errno. */
int perfring_trial_start(struct perfring_trial *trial, int cpu, int samples);

/* Works in user mode until there is a sample, which lasts until the next call, or until `end`. */
bool perfring_trial_sample(struct perfring_trial *trial, struct perfring_sample *sample,
			   uint64_t end);
void perfring_trial_end(struct perfring_trial *trial);

/* Whether a seccomp filter would kill us for this system call, with arguments of zero. */
bool perfring_call_is_fatal(long number);

/* sampling.c. Those with a result say whether a recording can have samples. */
bool perfring_check_locked_memory(struct perfring_exam *exam);
bool perfring_check_sampling(struct perfring_exam *exam);
void perfring_check_sample_rate(struct perfring_exam *exam);
void perfring_check_callchains(struct perfring_exam *exam);

/* pmu.c */
void perfring_check_pmu(struct perfring_exam *exam);

/* uring.c */
void perfring_check_io_uring(struct perfring_check *check);

#endif
