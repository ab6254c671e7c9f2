/* SPDX-License-Identifier: MIT */
/* Makes a schedule from a list of steps, through records and tracing data as a file has them. */
#ifndef TESTS_SUPPORT_PLOT_H
#define TESTS_SUPPORT_PLOT_H

#include <perfring/schedule.h>

enum plot_kind {
	/* `tid` leaves for `other`, as sched:sched_switch tells it. */
	BLOCKS,
	YIELDS,
	WAKES, /* `other` */
	IRQ,   /* `other` is its number */
	IRQ_END,
	SOFTIRQ,
	SOFTIRQ_END,
	BEGIN, /* a span, with the deadline `other` */
	END,
	TICK, /* a sample at the address `other` */
	FAULT,
	/* Switch records. */
	IN,
	OUT,
	PREEMPTED,
	LOST, /* on this CPU; with no `tid`, anywhere */
	PLOT_KINDS
};

/* Times are in us. A thread's priority is its tid, so the lowest is the most urgent. */
struct plot_step {
	uint32_t time;
	enum plot_kind kind;
	uint32_t tid, other, cpu;
};

#define PLOT(schedule, ...)                                       \
	plot(schedule, (const struct plot_step[]){ __VA_ARGS__ }, \
	     sizeof((const struct plot_step[]){ __VA_ARGS__ }) / sizeof(struct plot_step))

#define STEP(time, kind, tid, other)      \
	{                                 \
		time, kind, tid, other, 0 \
	}

/* Fills and finishes a schedule that has its profile. All threads are of one process. */
void plot(struct perfring_schedule *schedule, const struct plot_step *steps, size_t count);

/* The first with this tid, or NULL. */
const struct perfring_timeline *plotted(const struct perfring_schedule *schedule, uint32_t tid);

#endif
