/* SPDX-License-Identifier: MIT */
/* The events once they are open: whose a record is, their totals, and their stop. */
#include "linux/sampler.h"

#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

void perfring_sampler_hang_up(struct perfring_sampler *sampler, int fd)
{
	if (!epoll_ctl(sampler->epoll_fd, EPOLL_CTL_DEL, fd, NULL))
		sampler->polled--;
}

/* The kernel counts ids up, so each event's are in order. */
static bool has_id(const struct perfring_event *event, uint64_t id)
{
	for (uint32_t start = 0, end = event->id_count; start < end;) {
		const uint32_t middle = start + (end - start) / 2;

		if (event->ids[middle] == id)
			return true;
		if (event->ids[middle] < id)
			start = middle + 1;
		else
			end = middle;
	}
	return false;
}

const struct perfring_event *perfring_sampler_event_of(const struct perfring_sampler *sampler,
						       const struct perfring_record *record)
{
	const uint64_t id = perfring_identifier_of(record);
	uint32_t index = perfring_count_of(&sampler->list) - 1;

	while (index && !has_id(&sampler->list.events[index], id))
		index--;
	return &sampler->list.events[index];
}

/* The end is kept in 32 bits, which every CPU can store at once from a signal handler. */
uint64_t perfring_sampler_time(const struct perfring_sampler *sampler)
{
	const uint32_t disabled_ms =
		__atomic_load_n(&sampler->rings->disabled_ms, __ATOMIC_ACQUIRE);
	const struct perfring_attr *attr = &sampler->list.events->attr;
	struct timespec now;
	uint64_t now_ms;

	clock_gettime(attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC, &now);
	now_ms = (uint64_t)now.tv_sec * 1000 + (uint32_t)now.tv_nsec / 1000000;
	if (disabled_ms)
		now_ms += (uint64_t)(int32_t)(disabled_ms - (uint32_t)now_ms);
	return now_ms * 1000000;
}

void perfring_sampler_disable(const struct perfring_sampler *sampler)
{
	for (uint32_t i = 0; i < perfring_count_of(&sampler->list); i++) {
		const struct perfring_event *event = &sampler->list.events[i];
		const struct perfring_descriptor *row = perfring_descriptors_of(sampler, event);

		/* This may run in any thread, while a step fills in a CPU that came online. */
		for (uint32_t k = 0; k < event->id_count; k++)
			ioctl(__atomic_load_n(&row[k].fd, __ATOMIC_RELAXED), PERF_EVENT_IOC_DISABLE,
			      0);
	}
	/* Taken last and rounded up, so that no record is younger. */
	if ((PERFRING_CONFIG_SWITCH_EVENTS || PERFRING_CONFIG_EMITTER) &&
	    sampler->list.events->attr.use_clockid &&
	    !__atomic_load_n(&sampler->rings->disabled_ms, __ATOMIC_ACQUIRE))
		__atomic_store_n(&sampler->rings->disabled_ms,
				 (uint32_t)(perfring_sampler_time(sampler) / 1000000) + 1,
				 __ATOMIC_RELEASE);
}

/*
 * A lone event gives count, times, id, lost. A group gives its size and the times, and then count,
 * id, lost for each member, whichever is read. We ask for both times or neither.
 */
bool perfring_sampler_read(const struct perfring_sampler *sampler,
			   const struct perfring_event *event, int fd,
			   struct perfring_totals *reading)
{
	const uint64_t format = event->attr.read_format;
	const bool group = PERFRING_CONFIG_EVENTS && format & PERFRING_FORMAT_GROUP;
	const bool has_times = (PERFRING_CONFIG_EVENTS || PERFRING_CONFIG_ATTACH) &&
			       format & PERFRING_FORMAT_TOTAL_TIME_ENABLED;
	const bool has_lost = format & PERFRING_FORMAT_LOST;
	const uint64_t *words = sampler->scratch;
	const ssize_t count = read(fd, sampler->scratch, PERFRING_RECORD_MAX) / 8;
	ssize_t at = 1 + 2 * has_times + group; /* the event's id */
	uint64_t id;

	if (group && !ioctl(fd, PERF_EVENT_IOC_ID, &id))
		while (at < count && words[at] != id)
			at += 2 + has_lost;
	*reading = (struct perfring_totals){ 0 };
	if (at + has_lost >= count)
		return false;
	reading->count = words[group ? at - 1 : 0];
	if (has_times) {
		reading->time_enabled = words[1];
		reading->time_running = words[2];
	}
	if (has_lost)
		reading->lost = words[at + 1];
	return true;
}

uint64_t perfring_sampler_lost(const struct perfring_sampler *sampler)
{
	uint64_t lost = PERFRING_CONFIG_ATTACH ? sampler->lost_by_closed : 0;

	for (uint32_t i = 0; i < perfring_count_of(&sampler->list); i++) {
		const struct perfring_event *event = &sampler->list.events[i];
		const struct perfring_descriptor *row = perfring_descriptors_of(sampler, event);
		struct perfring_totals reading;

		for (uint32_t k = 0; k < event->id_count; k++)
			if (perfring_sampler_read(sampler, event, row[k].fd, &reading))
				lost += reading.lost;
	}
	return lost;
}
