/* SPDX-License-Identifier: MIT */
#include "linux/sampler.h"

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

/* Descriptors that the program keeps for itself, and that reading /proc needs for a moment. */
#define SPARE_FDS (16U + 3U)

bool perfring_can_spare_fds(uint32_t count)
{
	const long limit = sysconf(_SC_OPEN_MAX);

	/* The kernel hands out low numbers first, so the free ones are found soonest at the top. */
	count += SPARE_FDS;
	for (int fd = limit < 0 || limit > INT_MAX ? INT_MAX : (int)limit; count && fd--;)
		count -= fcntl(fd, F_GETFD) < 0;
	return !count;
}

static size_t row_of(const struct perfring_sampler *sampler, uint32_t event)
{
	return (size_t)event * sampler->thread_capacity * sampler->ring_count;
}

bool perfring_sampler_take_memory(struct perfring_sampler *sampler, struct perfring_arena *arena)
{
	const size_t per_thread = (size_t)sampler->list.count * sampler->ring_count;
	const size_t padding = 16, capacity_max = UINT32_MAX / sampler->ring_count;
	size_t capacity;

	if (arena->left < padding)
		return false;
	capacity = (arena->left - padding) /
		   (sizeof(int) + per_thread * (sizeof(int) + sizeof(uint64_t)));
	if (capacity > capacity_max)
		capacity = capacity_max;
	sampler->thread_capacity = (uint32_t)capacity;
	sampler->threads = perfring_arena_take(arena, capacity, sizeof(int));
	sampler->fds = perfring_arena_take(arena, capacity * per_thread, sizeof(int));
	sampler->ids = perfring_arena_take(arena, capacity * per_thread, sizeof(uint64_t));
	for (uint32_t i = 0; i < sampler->list.count; i++)
		sampler->list.events[i].ids = sampler->ids + row_of(sampler, i);
	return capacity;
}

static size_t mapping_size(const struct perfring_sampler *sampler)
{
	return (size_t)sysconf(_SC_PAGESIZE) + sampler->ring_size;
}

/* The first event on a CPU brings the ring, and the others write into it. */
static int connect_ring(struct perfring_sampler *sampler, struct perfring_cpu_ring *ring, int fd)
{
	void *mapping;

	if (ring->mapping)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? -errno : 0;

	mapping = mmap(NULL, mapping_size(sampler), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED) {
		sampler->ring_refused = true;
		return -errno;
	}
	ring->mapping = mapping;
	ring->fd = fd;
	return perfring_ring_init(&ring->ring, mapping, mapping_size(sampler), sampler->list.events,
				  sampler->scratch, PERFRING_RECORD_MAX);
}

/* Returns the descriptor. Once it is open, it is in the table whatever fails next. */
static int open_event(struct perfring_sampler *sampler, uint32_t index, int thread,
		      struct perfring_cpu_ring *ring, int leader_fd)
{
	struct perfring_event *event = &sampler->list.events[index];
	const size_t place = row_of(sampler, index) + event->id_count;
	struct epoll_event readable = { .events = EPOLLIN };
	struct perfring_attr attr = event->attr; /* the kernel may write to it */
	int fd, error;

	fd = (int)syscall(SYS_perf_event_open, &attr, thread, ring->cpu, leader_fd,
			  PERF_FLAG_FD_CLOEXEC);
	if (fd < 0) {
		sampler->refused = event;
		sampler->member_refused = leader_fd >= 0;
		return -errno;
	}
	sampler->fds[place] = fd;
	event->id_count++;

	error = connect_ring(sampler, ring, fd);
	if (error)
		return error;
	readable.data.fd = fd;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &sampler->ids[place]) ||
	    epoll_ctl(sampler->epoll_fd, EPOLL_CTL_ADD, fd, &readable))
		return -errno;
	sampler->polled++;
	return fd;
}

static bool runs_on(const struct perfring_sampler *sampler, const struct perfring_event *event,
		    const struct perfring_cpu_ring *ring)
{
	if (!ring->sampled)
		return event == sampler->tracker;
	for (uint32_t i = 0; i < event->cpu_count; i++)
		if (event->cpus[i] == ring->cpu)
			return true;
	return !event->cpu_count;
}

static int open_on_cpu(struct perfring_sampler *sampler, int thread, struct perfring_cpu_ring *ring)
{
	uint32_t group_end = 0;
	int leader_fd = -1;

	for (uint32_t i = 0; i < sampler->list.count; i++) {
		const struct perfring_event *event = &sampler->list.events[i];
		const bool leads = i >= group_end;
		int fd;

		if (leads) {
			group_end = i + event->group_size;
			leader_fd = -1;
		}
		if (!runs_on(sampler, event, ring) || (!leads && leader_fd < 0))
			continue;
		fd = open_event(sampler, i, thread, ring, leader_fd);
		if (fd < 0)
			return fd;
		if (leads)
			leader_fd = fd;
	}
	return 0;
}

int perfring_sampler_add_thread(struct perfring_sampler *sampler, int thread)
{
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
	    !perfring_can_spare_fds(sampler->list.count * sampler->ring_count))
		return -EMFILE;
	memmove(&sampler->threads[place + 1], &sampler->threads[place],
		(sampler->thread_count++ - place) * sizeof(*sampler->threads));
	sampler->threads[place] = thread;

	for (uint32_t i = 0; i < sampler->ring_count; i++) {
		const int error = open_on_cpu(sampler, thread, &sampler->rings[i]);

		if (error)
			return error;
	}
	return 0;
}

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
	uint32_t index = sampler->list.count - 1;

	while (index && !has_id(&sampler->list.events[index], id))
		index--;
	return &sampler->list.events[index];
}

void perfring_sampler_disable(const struct perfring_sampler *sampler)
{
	for (uint32_t i = 0; i < sampler->list.count; i++)
		for (uint32_t k = 0; k < sampler->list.events[i].id_count; k++)
			ioctl(sampler->fds[row_of(sampler, i) + k], PERF_EVENT_IOC_DISABLE, 0);
}

/*
 * A count is value, id, lost. A group's is their number and then those three for each member,
 * whichever member is read.
 */
static uint64_t read_lost(int fd, uint64_t id, bool group, uint64_t *words)
{
	const ssize_t size = read(fd, words, PERFRING_RECORD_MAX);

	for (ssize_t i = group; i + 2 < size / 8; i += 3)
		if (words[i + 1] == id)
			return words[i + 2];
	return 0;
}

uint64_t perfring_sampler_lost(const struct perfring_sampler *sampler)
{
	uint64_t lost = 0;

	for (uint32_t i = 0; i < sampler->list.count; i++) {
		const struct perfring_event *event = &sampler->list.events[i];
		const uint64_t format = event->attr.read_format;

		for (uint32_t k = 0; k < event->id_count && format & PERFRING_FORMAT_LOST; k++)
			lost += read_lost(sampler->fds[row_of(sampler, i) + k], event->ids[k],
					  format & PERFRING_FORMAT_GROUP, sampler->scratch);
	}
	return lost;
}

void perfring_sampler_close(struct perfring_sampler *sampler, bool unmap)
{
	for (uint32_t i = 0; i < sampler->ring_count; i++) {
		if (sampler->rings[i].mapping && unmap)
			munmap(sampler->rings[i].mapping, mapping_size(sampler));
		sampler->rings[i].mapping = NULL;
	}
	for (uint32_t i = 0; i < sampler->list.count; i++)
		while (sampler->list.events[i].id_count)
			close(sampler->fds[row_of(sampler, i) +
					   --sampler->list.events[i].id_count]);
	sampler->thread_count = 0;
	sampler->polled = 0;
}
