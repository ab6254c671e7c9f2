/* SPDX-License-Identifier: MIT */
#include "linux/rings/hotplug.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compat.h"
#include "linux/targets/descriptors.h"

/* Each look interrupts every CPU, and over less time a coarse clock could pass for a dead one. */
#define LOOK_INTERVAL_MIN_NS 90000000U
#define CLOCK_SLACK_NS 20000000U

static struct perfring_watched_ring *watched(const struct perfring_hotplug *hotplug,
					     const struct perfring_cpu_ring *ring)
{
	return &hotplug->rings[ring - hotplug->sampler->rings];
}

/* NULL if the event is not for that CPU. */
static struct perfring_descriptor *descriptor_on(const struct perfring_sampler *sampler,
						 const struct perfring_event *event,
						 const struct perfring_cpu_ring *ring)
{
	perfring_for_each_descriptor(descriptor, sampler, event)
		if (&sampler->rings[descriptor->ring] == ring)
			return descriptor;
	return NULL;
}

/* Closes a descriptor but keeps its number, as a stop may be using that in another thread. */
static int replace(struct perfring_sampler *sampler, const struct perfring_event *event, int old_fd,
		   int fd)
{
	struct perfring_totals last;

	perfring_sampler_read(event, old_fd, &last);
	perfring_sampler_hang_up(sampler, old_fd);
	if (dup3(fd, old_fd, O_CLOEXEC) < 0)
		return -errno;
	sampler->lost_by_closed += last.lost;
	return 0;
}

/*
 * A dead group's members still refer to its leader, so they go first. A copy of the poll set, which
 * gives nothing to read, holds their numbers. One descriptor stays, to lead others to the ring.
 */
static void retire(struct perfring_sampler *sampler, struct perfring_cpu_ring *ring)
{
	ring->offline = true;
	for (uint32_t i = sampler->list.count; i--;) {
		const struct perfring_event *event = &sampler->list.events[i];
		const struct perfring_descriptor *descriptor = descriptor_on(sampler, event, ring);

		if (!descriptor || descriptor->fd < 0)
			continue;
		ioctl(descriptor->fd, PERF_EVENT_IOC_DISABLE, 0);
		if (descriptor->fd != ring->fd)
			replace(sampler, event, descriptor->fd, sampler->epoll_fd);
	}
}

/* The list of online CPUs would not show one that left and came back between two looks. */
static void retire_dead_cpus(struct perfring_hotplug *hotplug, uint64_t elapsed)
{
	struct perfring_sampler *sampler = hotplug->sampler;

	perfring_for_each_descriptor(descriptor, sampler, sampler->list.events) {
		struct perfring_cpu_ring *ring = &sampler->rings[descriptor->ring];
		uint64_t *time_enabled = &watched(hotplug, ring)->time_enabled;
		struct perfring_totals reading;

		/* Only the dummy's clock always runs: a cgroup's stands still while it waits. */
		if (!ring->is_sideband || ring->offline ||
		    !perfring_sampler_read(sampler->list.events, descriptor->fd, &reading))
			continue;
		/* The kernel's clock for events may be a few per cent off ours. */
		if (reading.time_enabled - *time_enabled + CLOCK_SLACK_NS <
		    elapsed - elapsed / 16) {
			retire(sampler, ring);
			retire(sampler, ring - sampler->cpu_count);
		}
		*time_enabled = reading.time_enabled;
	}
}

static int reopen_event(struct perfring_hotplug *hotplug, struct perfring_event *event,
			struct perfring_cpu_ring *ring, struct perfring_descriptor *descriptor,
			int leader_fd)
{
	struct perfring_sampler *sampler = hotplug->sampler;
	struct perfring_reopened *reopened =
		&watched(hotplug, ring)->reopened.events[event - sampler->list.events];
	int fd, error;

	if (sampler->keeps_spare_fds && !perfring_can_spare_fds(1))
		return -EMFILE;
	error = perfring_sampler_open(sampler, event, PERFRING_ANY_THREAD, ring, leader_fd, &fd);
	if (!error && descriptor->fd < 0) {
		__atomic_store_n(&descriptor->fd, fd, __ATOMIC_SEQ_CST);
	} else if (fd >= 0) {
		if (!error)
			error = replace(sampler, event, descriptor->fd, fd);
		close(fd);
	}
	if (error)
		return error;
	watched(hotplug, ring)->needs_ids = true;
	reopened->count_before = reopened->last_count;
	return ioctl(descriptor->fd, PERF_EVENT_IOC_ID, &reopened->id)
		       ? -errno
		       : perfring_sampler_poll(sampler, ring, descriptor->fd);
}

static int reopen(struct perfring_hotplug *hotplug, struct perfring_cpu_ring *ring)
{
	const struct perfring_event *group_end = hotplug->sampler->list.events;
	int leader_fd = -1;

	perfring_for_each_event(event, hotplug->sampler) {
		struct perfring_descriptor *descriptor =
			descriptor_on(hotplug->sampler, event, ring);
		const bool leads = event >= group_end;
		int error;

		if (!descriptor)
			continue;
		error = reopen_event(hotplug, event, ring, descriptor, leads ? -1 : leader_fd);
		if (error)
			return error;
		if (leads) {
			group_end = event + event->group_size;
			leader_fd = descriptor->fd;
		}
	}
	ring->offline = false;
	watched(hotplug, ring)->time_enabled = 0;
	return 0;
}

/* Only one set of a ring's ids is known at a time, so the records of the last must have left it. */
static bool is_drained(const struct perfring_sampler *sampler, struct perfring_cpu_ring *ring)
{
	struct perfring_ring look = ring->ring;

	if (!ring->mapping || !perfring_ring_acquire(&look))
		return true;
	if (!perfring_is_backward(sampler, ring))
		return false;
	/* Nothing drains this kind. Its past goes, unless no reader needs those ids. */
	if (sampler->list.events->attr.sample_type & PERFRING_SAMPLE_IDENTIFIER)
		ring->ring.position = look.end;
	return true;
}

/* One that fails is tried anew at the next look. */
static bool reopen_cpus(struct perfring_hotplug *hotplug)
{
	struct perfring_sampler *sampler = hotplug->sampler;
	struct perfring_cpus online;
	bool any = false;

	online.end = 0;
	perfring_for_each_ring(ring, sampler) {
		int error;

		if (!ring->offline || !ring->is_used)
			continue;
		if (!online.end)
			perfring_cpus_online(&online);
		if (!perfring_cpus_has(&online, ring->cpu) || !is_drained(sampler, ring))
			continue;
		error = reopen(hotplug, ring);
		any |= !error;
		if (error)
			retire(sampler, ring);
		if (error != -ENODEV)
			*sampler->notes |=
				error ? PERFRING_NOTE_CPU_MISSED : PERFRING_NOTE_CPU_RETURNED;
	}
	return any;
}

bool perfring_hotplug_revive(struct perfring_hotplug *hotplug)
{
	/* From the end of one look to the start of the next: a live event has seen all of that. */
	const uint64_t elapsed = perfring_now() - hotplug->look_time;
	const uint32_t *is_disabled = &hotplug->sampler->is_disabled;
	bool any;

	if (elapsed < LOOK_INTERVAL_MIN_NS || __atomic_load_n(is_disabled, __ATOMIC_SEQ_CST))
		return false;
	retire_dead_cpus(hotplug, elapsed);
	any = reopen_cpus(hotplug);
	hotplug->look_time = perfring_now();
	/* A stop that came meanwhile may have missed the new descriptors. */
	if (__atomic_load_n(is_disabled, __ATOMIC_SEQ_CST))
		perfring_sampler_disable(hotplug->sampler);
	return any;
}

static bool restore_ids(void *context, const struct perfring_cpu_ring *ring,
			struct perfring_record *record)
{
	const struct perfring_hotplug *hotplug = context;

	if (watched(hotplug, ring)->needs_ids)
		perfring_restore_ids(&watched(hotplug, ring)->reopened,
				     hotplug->sampler->list.events, ring->ring.scratch, record);
	return watched(hotplug, ring)->needs_ids;
}

void perfring_hotplug_watch(struct perfring_hotplug *hotplug)
{
	struct perfring_sampler *sampler = hotplug->sampler;

	perfring_for_each_event(event, sampler) {
		const uint64_t *id = event->ids;

		perfring_for_each_descriptor(descriptor, sampler, event) {
			struct perfring_watched_ring *ring = &hotplug->rings[descriptor->ring];

			ring->reopened.events[event - sampler->list.events] =
				(struct perfring_reopened){ .id = *id, .id_in_file = *id };
			id++;
			/* A dead group gives no counts of its members, so follow the samples'. */
			ring->needs_ids |= event->attr.sample_type & PERFRING_SAMPLE_READ &&
					   descriptor->ring < sampler->cpu_count;
		}
	}
	sampler->restore_ids = restore_ids;
	sampler->context = hotplug;
	hotplug->look_time = perfring_now();
}

int perfring_hotplug_init(struct perfring_hotplug *hotplug, struct perfring_sampler *sampler,
			  struct perfring_arena *arena)
{
	hotplug->sampler = sampler;
	hotplug->rings = perfring_arena_zeros(arena, sampler->ring_count, sizeof(*hotplug->rings));
	for (uint32_t i = 0; hotplug->rings && i < sampler->ring_count; i++) {
		struct perfring_reopened_ring *ring = &hotplug->rings[i].reopened;

		ring->count = sampler->list.count;
		ring->events = perfring_arena_zeros(arena, ring->count, sizeof(*ring->events));
		if (!ring->events)
			return -ENOMEM;
	}
	return hotplug->rings ? 0 : -ENOMEM;
}
