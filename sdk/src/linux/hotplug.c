/* SPDX-License-Identifier: MIT */
/*
 * A task's events outlast a CPU's absence, but the CPU's own die with it, and nothing says so: only
 * their clock stops. New descriptors then take their places and their ring. The file's ids are
 * written by that time, so the records of those stand-ins are given the ids that it knows.
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "linux/cpus.h"
#include "linux/session.h"

/* Each look interrupts every CPU, and over less time a coarse clock could pass for a dead one. */
#define LOOK_INTERVAL_MIN_NS 90000000U
#define CLOCK_SLACK_NS 20000000U

static struct perfring_stand_in *stand_ins_of(const struct perfring_session *session,
					      const struct perfring_cpu_ring *ring)
{
	return session->stand_ins +
	       (size_t)(ring - session->sampler.rings) * session->sampler.list.count;
}

/* NULL if the event is not for that CPU. */
static struct perfring_descriptor *descriptor_on(const struct perfring_sampler *sampler,
						 const struct perfring_event *event,
						 const struct perfring_cpu_ring *ring)
{
	struct perfring_descriptor *row = perfring_descriptors_of(sampler, event);

	for (uint32_t i = 0; i < event->id_count; i++)
		if (&sampler->rings[row[i].ring] == ring)
			return &row[i];
	return NULL;
}

/* Closes a descriptor but keeps its number, as a stop may be using that in another thread. */
static int replace(struct perfring_sampler *sampler, const struct perfring_event *event, int old_fd,
		   int fd)
{
	struct perfring_totals last;

	perfring_sampler_read(sampler, event, old_fd, &last);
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
static void retire_cpu(struct perfring_sampler *sampler, const struct perfring_cpu_ring *ring)
{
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
static void find_dead_cpus(struct perfring_sampler *sampler, uint64_t elapsed)
{
	const struct perfring_event *first = sampler->list.events;
	const struct perfring_descriptor *row = perfring_descriptors_of(sampler, first);

	for (uint32_t i = 0; i < first->id_count; i++) {
		struct perfring_cpu_ring *ring = &sampler->rings[row[i].ring];
		struct perfring_totals reading;

		/* Only a shadow's clock always runs: a cgroup's stands still while it waits. */
		if (!ring->is_sideband || ring->offline ||
		    !perfring_sampler_read(sampler, first, row[i].fd, &reading))
			continue;
		/* The kernel's clock for events may be a few per cent off ours. */
		ring->offline = reading.time_enabled - ring->time_enabled + CLOCK_SLACK_NS <
				elapsed - elapsed / 16;
		ring->time_enabled = reading.time_enabled;
		if (!ring->offline)
			continue;
		retire_cpu(sampler, ring);
		ring -= sampler->cpu_count;
		ring->offline = true;
		retire_cpu(sampler, ring);
	}
}

static int reopen_event(struct perfring_session *session, struct perfring_event *event,
			struct perfring_cpu_ring *ring, struct perfring_descriptor *descriptor,
			int leader_fd)
{
	struct perfring_sampler *sampler = &session->sampler;
	struct perfring_stand_in *stand_in =
		&stand_ins_of(session, ring)[event - sampler->list.events];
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
	ring->has_stand_ins = true;
	stand_in->count_before = stand_in->last_count;
	return ioctl(descriptor->fd, PERF_EVENT_IOC_ID, &stand_in->id)
		       ? -errno
		       : perfring_sampler_poll(sampler, ring, descriptor->fd);
}

static int reopen_cpu(struct perfring_session *session, struct perfring_cpu_ring *ring)
{
	struct perfring_sampler *sampler = &session->sampler;
	uint32_t group_end = 0;
	int leader_fd = -1, error = 0;

	for (uint32_t i = 0; !error && i < sampler->list.count; i++) {
		struct perfring_event *event = &sampler->list.events[i];
		struct perfring_descriptor *descriptor = descriptor_on(sampler, event, ring);
		const bool leads = i >= group_end;

		if (!descriptor)
			continue;
		error = reopen_event(session, event, ring, descriptor, leads ? -1 : leader_fd);
		if (leads) {
			group_end = i + event->group_size;
			leader_fd = descriptor->fd;
		}
	}
	return error;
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

/* Returns whether any is sampled again. One that fails is tried anew at the next look. */
static bool reopen_cpus(struct perfring_session *session)
{
	struct perfring_sampler *sampler = &session->sampler;
	struct perfring_cpus online;
	bool any = false;

	online.end = 0;
	for (uint32_t i = 0; i < sampler->ring_count; i++) {
		struct perfring_cpu_ring *ring = &sampler->rings[i];
		int error;

		if (!ring->offline || !ring->is_used)
			continue;
		if (!online.end)
			perfring_cpus_online(&online);
		if (!perfring_cpus_has(&online, ring->cpu) || !is_drained(sampler, ring))
			continue;
		error = reopen_cpu(session, ring);
		if (error) {
			retire_cpu(sampler, ring);
			if (error != -ENODEV)
				session->summary->notes |= PERFRING_NOTE_CPU_MISSED;
			continue;
		}
		ring->offline = false;
		ring->time_enabled = 0;
		any = true;
	}
	return any;
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

void perfring_watch_cpus(struct perfring_session *session)
{
	const struct perfring_sampler *sampler = &session->sampler;

	for (uint32_t i = 0; i < sampler->list.count; i++) {
		const struct perfring_event *event = &sampler->list.events[i];
		const struct perfring_descriptor *row = perfring_descriptors_of(sampler, event);

		for (uint32_t k = 0; k < event->id_count; k++) {
			struct perfring_cpu_ring *ring = &sampler->rings[row[k].ring];
			struct perfring_stand_in *stand_in = &stand_ins_of(session, ring)[i];

			stand_in->id = stand_in->id_in_file = event->ids[k];
			/* A dead group no longer gives its members' counts, so follow the samples'.
			 */
			if (event->attr.sample_type & PERFRING_SAMPLE_READ && !ring->is_sideband)
				ring->has_stand_ins = true;
		}
	}
	session->cpus_checked_ns = now_ns();
}

int perfring_revive_cpus(struct perfring_session *session)
{
	/* From the end of one look to the start of the next: a live event has seen all of that. */
	const uint64_t elapsed = now_ns() - session->cpus_checked_ns;
	bool any;

	if (elapsed < LOOK_INTERVAL_MIN_NS)
		return 0;
	find_dead_cpus(&session->sampler, elapsed);
	any = reopen_cpus(session);
	session->cpus_checked_ns = now_ns();
	if (!any)
		return 0;
	session->summary->notes |= PERFRING_NOTE_CPU_RETURNED;
	/* Nothing has reported the programs that started there before now. */
	return perfring_snapshot_processes(session);
}

/* The stand-ins of one ring. */
struct cast {
	struct perfring_stand_in *stand_ins;
	uint32_t count;
};

static struct perfring_stand_in *find(struct cast cast, uint64_t id)
{
	for (uint32_t i = 0; i < cast.count; i++)
		if (cast.stand_ins[i].id == id)
			return &cast.stand_ins[i];
	return NULL;
}

/* A reader takes the difference of an id's counts, so a `count` goes on where the last ended. */
static void restore(struct cast cast, uint64_t *id, uint64_t *count)
{
	struct perfring_stand_in *stand_in = find(cast, *id);

	if (!stand_in)
		return;
	*id = stand_in->id_in_file;
	if (count)
		stand_in->last_count = *count += stand_in->count_before;
}

static uint64_t *skip(uint64_t *word, uint64_t fields)
{
	return word + __builtin_popcountll(fields);
}

/* Returns the word behind these two fields. */
static uint64_t *restore_id_fields(struct cast cast, uint64_t *word, uint64_t fields)
{
	if (fields & PERFRING_SAMPLE_ID)
		restore(cast, word++, NULL);
	if (fields & PERFRING_SAMPLE_STREAM_ID)
		restore(cast, word++, NULL);
	return word;
}

/* See perfring_sampler_read() for the layout. A target of CPUs always has the times. */
static void restore_counts(struct cast cast, uint64_t *words, uint64_t format)
{
	uint64_t *member = words + 3;

	if (!(format & PERFRING_FORMAT_GROUP)) {
		restore(cast, &words[3], &words[0]);
		return;
	}
	for (uint64_t i = 0; i < words[0]; i++) {
		restore(cast, &member[1], &member[0]);
		member = skip(member + 2, format & PERFRING_FORMAT_LOST);
	}
}

static void restore_sample(struct cast cast, uint64_t *word, const struct perfring_attr *attr)
{
	const uint64_t fields = attr->sample_type;

	if (fields & PERFRING_SAMPLE_IDENTIFIER)
		restore(cast, word++, NULL);
	word = skip(word, fields & (PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID |
				    PERFRING_SAMPLE_TIME | PERFRING_SAMPLE_ADDR));
	word = restore_id_fields(cast, word, fields);
	word = skip(word, fields & (PERFRING_SAMPLE_CPU | PERFRING_SAMPLE_PERIOD));
	if (fields & PERFRING_SAMPLE_READ)
		restore_counts(cast, word, attr->read_format);
}

static void restore_other(struct cast cast, uint64_t *words, const struct perfring_record *record)
{
	const uint64_t fields = record->event->attr.sample_type;
	uint64_t *trailer = words + perfring_record_body_size(record) / 8;

	if (record->type == PERFRING_RECORD_LOST)
		restore(cast, &words[1], NULL);
	if (record->type == PERFRING_RECORD_THROTTLE || record->type == PERFRING_RECORD_UNTHROTTLE)
		restore_id_fields(cast, &words[2], PERFRING_SAMPLE_ID | PERFRING_SAMPLE_STREAM_ID);
	restore_id_fields(
		cast, skip(trailer, fields & (PERFRING_SAMPLE_TID | PERFRING_SAMPLE_TIME)), fields);
	if (fields & PERFRING_SAMPLE_IDENTIFIER)
		restore(cast, &words[record->size / 8 - 1], NULL);
}

void perfring_restore_ids(const struct perfring_session *session,
			  const struct perfring_cpu_ring *ring, struct perfring_record *record)
{
	const struct perfring_event_list *list = &session->sampler.list;
	const struct cast cast = { stand_ins_of(session, ring), list->count };
	const struct perfring_stand_in *writer =
		list->count > 1 ? find(cast, perfring_identifier_of(record)) : NULL;
	/* The ring is read-only. A record that wraps is in the scratch already. */
	uint64_t *words = memmove(session->sampler.scratch, record->data, record->size);

	*record = perfring_record_at(words, &list->events[writer ? writer - cast.stand_ins : 0]);
	if (record->type == PERFRING_RECORD_SAMPLE)
		restore_sample(cast, words + 1, &record->event->attr);
	else
		restore_other(cast, words, record);
}
