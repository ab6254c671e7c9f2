/* SPDX-License-Identifier: MIT */
/*
 * Adds up threads' time off their CPUs, from switch records (CONFIG_PERFRING_PROFILE).
 * Word of a loss comes long after it, so a recording is read twice:
 *
 *	each record, in the file's order:	perfring_off_cpu_survey()
 *	each again, through a machine:		perfring_off_cpu_add()
 *	then:					perfring_off_cpu_finish()
 *
 * It allocates, and grows with the threads, stacks and losses. One thread at a time uses it. Calls
 * return 0 or -ENOMEM, after which it can only be freed.
 */
#ifndef PERFRING_OFF_CPU_H
#define PERFRING_OFF_CPU_H

#include <perfring/profile.h>

PERFRING_BEGIN_DECLS

enum perfring_absence {
	PERFRING_ABSENCE_WAITING, /* it blocked; until it runs again, not just until it is woken */
	PERFRING_ABSENCE_PREEMPTED, /* it could have run on. Before Linux 4.17 this passes for
				       waiting */
	PERFRING_ABSENCE_COUNT
};

struct perfring_absences {
	uint64_t count, total_ns, longest_ns;
	uint64_t unfinished_ns; /* of the one that lasted to the end, which the others include */
};

struct perfring_off_cpu_thread {
	struct perfring_thread thread;
	uint64_t running_ns;
	struct perfring_absences absences[PERFRING_ABSENCE_COUNT];
};

/* Starts as zero, with the first five set as needed. */
struct perfring_off_cpu {
	/*
	 * Gets an entry for the absences of each kind and stack: `samples` counts them, `period` is
	 * in ns, and the event is named "waiting" or "preempted". The innermost frame is that name
	 * in brackets. The others come from the context-switch sample, if there was one.
	 */
	struct perfring_profile *profile;
	uint64_t from_ns, to_ns; /* only the time between counts; 0 sets no limit */
	/* Gets a switch record's trailer, and says whether what begins there counts. */
	bool (*wants)(const struct perfring_sample *trailer, void *context);
	void *context;

	const struct perfring_off_cpu_thread *threads; /* they move as the list grows */
	uint32_t thread_count;
	uint64_t switches;  /* records, known after the survey */
	uint64_t stacks;    /* absences that have one */
	uint64_t cut_short; /* absences whose end may be lost: only their certain part counts */

	/* Private. */
	struct perfring_off_cpu_state *state;
};

/* These two take every record, with its decoded sample or trailer. */
PERFRING_MUST_CHECK int perfring_off_cpu_survey(struct perfring_off_cpu *off_cpu,
						const struct perfring_record *record,
						const struct perfring_sample *sample);
PERFRING_MUST_CHECK int perfring_off_cpu_add(struct perfring_off_cpu *off_cpu,
					     const struct perfring_record *record,
					     const struct perfring_sample *sample);

/* Counts what still goes on, up to the time of the last record, and finishes the profile. */
PERFRING_MUST_CHECK int perfring_off_cpu_finish(struct perfring_off_cpu *off_cpu);

/* Leaves it as zero. The profile stays the caller's to free. */
void perfring_off_cpu_free(struct perfring_off_cpu *off_cpu);

/* Whether its samples are taken as a task leaves its CPU. */
bool perfring_event_samples_switches(const struct perfring_event *event);

/*
 * The part of an entry's stack that ends in the function to blame: the innermost outside the kernel
 * and the C and C++ libraries; failing that, outside the kernel; or else the scheduler's caller.
 */
uint32_t perfring_off_cpu_waiter(const struct perfring_profile *profile, uint32_t stack);

PERFRING_END_DECLS

#endif
