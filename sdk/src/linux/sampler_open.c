/* SPDX-License-Identifier: MIT */
/* Opens and closes the events and their rings. */
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <perfring/config.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "linux/sampler.h"
#include "linux/tracepoint.h"

/* Descriptors that the program keeps for itself, and that reading /proc needs for a moment. */
#define SPARE_FDS (16U + 3U)

/* The kernel counts ids up from 1, and never gets this far. */
#define UNREACHED_ID (1ULL << 52)

bool perfring_can_spare_fds(uint32_t count)
{
	const long limit = sysconf(_SC_OPEN_MAX);

	/* The kernel hands out low numbers first, so the free ones are found soonest at the top. */
	count += SPARE_FDS;
	for (int fd = limit < 0 || limit > INT_MAX ? INT_MAX : (int)limit; count && fd--;)
		count -= fcntl(fd, F_GETFD) < 0;
	return !count;
}

static uint32_t most_rings(const struct perfring_sampler *sampler,
			   const struct perfring_event *event)
{
	const uint32_t shadows = event == sampler->list.events ? sampler->cpu_count : 0;

	return PERFRING_CONFIG_EVENTS && event->cpu_count && event->cpu_count < sampler->cpu_count
		       ? shadows + event->cpu_count
		       : shadows + sampler->cpu_count;
}

bool perfring_sampler_take_memory(struct perfring_sampler *sampler, struct perfring_arena *arena)
{
	const size_t padding = 16, capacity_max = UINT32_MAX / sampler->ring_count;
	struct perfring_event *events = sampler->list.events;
	size_t per_thread = 0, capacity;
	uint64_t *row;

	if (arena->left < padding)
		return false;
	for (uint32_t i = 0; i < perfring_count_of(&sampler->list); i++)
		per_thread += most_rings(sampler, &events[i]);
	capacity = (arena->left - padding) /
		   (sizeof(int) + per_thread * (sizeof(*sampler->descriptors) + sizeof(*row)));
	if (capacity > capacity_max)
		capacity = capacity_max;
	sampler->thread_capacity = (uint32_t)capacity;
	sampler->threads = perfring_arena_take(arena, capacity, sizeof(int));
	sampler->descriptors =
		perfring_arena_take(arena, capacity * per_thread, sizeof(*sampler->descriptors));
	sampler->ids = row = perfring_arena_take(arena, capacity * per_thread, sizeof(*row));
	for (uint32_t i = 0; i < perfring_count_of(&sampler->list); i++) {
		events[i].ids = row;
		row += capacity * most_rings(sampler, &events[i]);
	}
	return capacity;
}

static size_t data_size(const struct perfring_sampler *sampler,
			const struct perfring_cpu_ring *ring)
{
	return ring->is_sideband ? sampler->sideband_size : sampler->ring_size;
}

static size_t mapping_size(const struct perfring_sampler *sampler,
			   const struct perfring_cpu_ring *ring)
{
	return (size_t)sysconf(_SC_PAGESIZE) + data_size(sampler, ring);
}

/* The first event on a CPU brings the ring, and the others write into it. */
static int connect_ring(struct perfring_sampler *sampler, struct perfring_cpu_ring *ring, int fd)
{
	const int prot = perfring_is_backward(sampler, ring) ? PROT_READ : PROT_READ | PROT_WRITE;
	const size_t size = mapping_size(sampler, ring);
	struct perfring_ring_control *mapping;

	if (ring->mapping)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? -errno : 0;

	mapping = mmap(NULL, size, prot, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED) {
		sampler->ring_refused = true;
		return -errno;
	}
	ring->mapping = mapping;
	ring->fd = fd;
	/* Before Linux 4.1, the kernel does not say where the records are. */
	if (PERFRING_CONFIG_OLD_KERNELS && !mapping->data_size) {
		mapping->data_offset = size - data_size(sampler, ring);
		mapping->data_size = data_size(sampler, ring);
	}
	return perfring_ring_init(&ring->ring, mapping, size, sampler->list.events,
				  sampler->scratch, PERFRING_RECORD_MAX);
}

/* Its records have the event's trailer, and its reads the event's layout. */
static void make_shadow(struct perfring_attr *attr)
{
	attr->type = PERFRING_TYPE_SOFTWARE;
	attr->config = PERFRING_SW_DUMMY;
	attr->sample_period = 1;
	attr->sample_type &= PERFRING_SAMPLE_TRAILER;
	attr->freq = attr->pinned = attr->exclusive = attr->context_switch = false;
	attr->precise_ip = 0;
	attr->exclude_user = false;
	attr->exclude_kernel = attr->exclude_hv = true;
	attr->bp_type = 0;
	attr->config1 = attr->config2 = attr->config3 = attr->branch_sample_type = 0;
}

/* The file has the attr with the flags of both. */
static struct perfring_attr attr_on(const struct perfring_sampler *sampler,
				    const struct perfring_event *event,
				    const struct perfring_cpu_ring *ring)
{
	struct perfring_attr attr = event->attr;

	attr.sample_max_stack = 0; /* it is for readers: the kernel applies its own limit */
	if (ring->is_sideband) {
		make_shadow(&attr);
		return attr;
	}
	attr.mmap = attr.mmap2 = attr.mmap_data = attr.build_id = false;
	attr.comm = attr.comm_exec = attr.task = false;
	if (PERFRING_CONFIG_UNWINDER && sampler->dump_size)
		perfring_ask_for_dumps(&attr, sampler->dump_size);
	/* The ring may have shrunk since a watermark was chosen. */
	if (PERFRING_CONFIG_SERIES && attr.watermark &&
	    attr.wakeup_watermark > sampler->ring_size / 16)
		attr.wakeup_watermark = (uint32_t)(sampler->ring_size / 16);
	if (perfring_is_backward(sampler, ring)) {
		attr.write_backward = attr.watermark = true;
		attr.wakeup_watermark = UINT32_MAX;
	}
	return attr;
}

int perfring_sampler_open(struct perfring_sampler *sampler, struct perfring_event *event,
			  int thread, struct perfring_cpu_ring *ring, int leader_fd, int *fd)
{
	const bool lacks_cloexec = PERFRING_CONFIG_OLD_KERNELS && sampler->lacks_cloexec;
	/* A task may have mapped its code before it joined the cgroup. */
	const bool in_cgroup =
		PERFRING_CONFIG_ATTACH && sampler->cgroup_fd >= 0 && !ring->is_sideband;
	struct perfring_attr attr = attr_on(sampler, event, ring);

	*fd = (int)syscall(SYS_perf_event_open, &attr, in_cgroup ? sampler->cgroup_fd : thread,
			   ring->cpu, leader_fd,
			   (lacks_cloexec ? 0 : PERF_FLAG_FD_CLOEXEC) |
				   (in_cgroup ? PERF_FLAG_PID_CGROUP : 0));
	if (*fd < 0) {
		sampler->refused = event;
		sampler->member_refused = leader_fd >= 0;
		return -errno;
	}
	if (lacks_cloexec)
		fcntl(*fd, F_SETFD, FD_CLOEXEC);
	/* Until it has a ring, it stores nothing that the filter would have kept out. */
	if (PERFRING_CONFIG_TRACEPOINTS && !ring->is_sideband &&
	    perfring_tracepoint_set_filter(&sampler->list, event, *fd)) {
		sampler->refused = event;
		return PERFRING_BAD_FILTER;
	}
	return connect_ring(sampler, ring, *fd);
}

int perfring_sampler_poll(struct perfring_sampler *sampler, const struct perfring_cpu_ring *ring,
			  int fd)
{
	struct epoll_event readable = { .events = EPOLLIN, .data.fd = fd };

	if (perfring_is_backward(sampler, ring))
		return 0;
	if (epoll_ctl(sampler->epoll_fd, EPOLL_CTL_ADD, fd, &readable))
		return -errno;
	sampler->polled++;
	return 0;
}

/* Returns where the descriptor's id goes. */
static uint64_t *add_descriptor(struct perfring_sampler *sampler, struct perfring_event *event,
				const struct perfring_cpu_ring *ring, int fd)
{
	const size_t place = (size_t)(event->ids - sampler->ids) + event->id_count++;

	sampler->descriptors[place] =
		(struct perfring_descriptor){ fd, (uint32_t)(ring - sampler->rings) };
	return &sampler->ids[place];
}

/* Returns the descriptor. Once it is open, it is in the table whatever fails next. */
static int open_event(struct perfring_sampler *sampler, struct perfring_event *event, int thread,
		      struct perfring_cpu_ring *ring, int leader_fd)
{
	int fd, error = perfring_sampler_open(sampler, event, thread, ring, leader_fd, &fd);
	uint64_t *id;

	if (fd < 0)
		return error;
	id = add_descriptor(sampler, event, ring, fd);
	if (!error)
		error = ioctl(fd, PERF_EVENT_IOC_ID, id) ? -errno
							 : perfring_sampler_poll(sampler, ring, fd);
	return error ? error : fd;
}

static bool runs_on(const struct perfring_sampler *sampler, const struct perfring_event *event,
		    const struct perfring_cpu_ring *ring)
{
	if (ring->is_sideband)
		return event == sampler->list.events;
	return ring->is_used && perfring_event_has_cpu(event, ring->cpu);
}

static int open_on_cpu(struct perfring_sampler *sampler, int thread, struct perfring_cpu_ring *ring)
{
	uint32_t group_end = 0;
	int leader_fd = -1;

	for (uint32_t i = 0; i < perfring_count_of(&sampler->list); i++) {
		struct perfring_event *event = &sampler->list.events[i];
		const bool leads = !PERFRING_CONFIG_EVENTS || i >= group_end;
		int fd;

		if (leads) {
			group_end = i + event->group_size;
			leader_fd = -1;
		}
		if (!runs_on(sampler, event, ring) || (!leads && leader_fd < 0))
			continue;
		fd = open_event(sampler, event, thread, ring, leader_fd);
		/* A task's events wait for an offline CPU, unless its PMU went away with it. */
		if (ring->offline && (fd == -ENOENT || fd == -ENODEV)) {
			sampler->skipped_cpu = true;
			continue;
		}
		if (fd < 0)
			return fd;
		if (leads)
			leader_fd = fd;
	}
	return 0;
}

/* A CPU's own events cannot open while it is offline, but the file needs their ids now. */
static void reserve_ids(struct perfring_sampler *sampler)
{
	uint64_t id = UNREACHED_ID;

	for (uint32_t i = 0; i < perfring_count_of(&sampler->list); i++) {
		struct perfring_event *event = &sampler->list.events[i];

		for (uint32_t k = 0; k < sampler->ring_count; k++)
			if (sampler->rings[k].offline &&
			    runs_on(sampler, event, &sampler->rings[k]))
				*add_descriptor(sampler, event, &sampler->rings[k], -1) = id++;
	}
}

int perfring_sampler_add_thread(struct perfring_sampler *sampler, int thread)
{
	const bool whole_cpus = PERFRING_CONFIG_ATTACH && thread == PERFRING_ANY_THREAD;
	uint32_t place = 0;

	for (uint32_t end = sampler->thread_count; place < end;) {
		const uint32_t middle = place + (end - place) / 2;

		if (sampler->threads[middle] == thread)
			return 0;
		if (sampler->threads[middle] < thread)
			place = middle + 1;
		else
			end = middle;
	}

	sampler->refused = NULL;
	sampler->ring_refused = false;
	if (sampler->thread_count == sampler->thread_capacity)
		return -ENOBUFS;
	if (sampler->keeps_spare_fds &&
	    !perfring_can_spare_fds((perfring_count_of(&sampler->list) + 1) * sampler->cpu_count))
		return -EMFILE;
	memmove(&sampler->threads[place + 1], &sampler->threads[place],
		(sampler->thread_count++ - place) * sizeof(*sampler->threads));
	sampler->threads[place] = thread;

	for (uint32_t i = 0; i < sampler->ring_count; i++) {
		struct perfring_cpu_ring *ring = &sampler->rings[i];
		const int error =
			whole_cpus && ring->offline ? 0 : open_on_cpu(sampler, thread, ring);

		if (error)
			return error;
	}
	if (whole_cpus)
		reserve_ids(sampler);
	return 0;
}

void perfring_sampler_close(struct perfring_sampler *sampler, bool unmap)
{
	for (uint32_t i = 0; i < sampler->ring_count; i++) {
		if (sampler->rings[i].mapping && unmap)
			munmap(sampler->rings[i].mapping,
			       mapping_size(sampler, &sampler->rings[i]));
		sampler->rings[i].mapping = NULL;
	}
	for (uint32_t i = sampler->list.count; i--;) {
		struct perfring_event *event = &sampler->list.events[i];

		while (event->id_count) {
			const int fd =
				perfring_descriptors_of(sampler, event)[--event->id_count].fd;

			if (fd >= 0)
				close(fd);
		}
	}
	sampler->thread_count = 0;
	sampler->polled = 0;
}
