/* SPDX-License-Identifier: MIT */
/* Whose a ring's record is, and whether it belongs in the recording. */
#include "linux/session.h"

void perfring_identify(const struct perfring_session *session, const struct perfring_cpu_ring *ring,
		       struct perfring_record *record)
{
	if (PERFRING_CONFIG_ATTACH && ring->has_stand_ins)
		perfring_restore_ids(session, ring, record);
	else if (PERFRING_CONFIG_EVENTS && session->sampler.list.count > 1)
		record->event = perfring_sampler_event_of(&session->sampler, record);
}

static bool is_twin(struct perfring_session *session, const struct perfring_cpu_ring *ring,
		    const struct perfring_record *record, const perfring_word *origin)
{
	const struct perfring_sampler *sampler = &session->sampler;
	/* The sideband rings follow the others, and have only the first event. */
	const uint32_t row = !PERFRING_CONFIG_EVENTS || ring->is_sideband
				     ? 0
				     : (uint32_t)(record->event - sampler->list.events);
	const struct perfring_twin twin = {
		.thread = perfring_second_half(origin[0]),
		.source = (uint32_t)(ring - sampler->rings) +
			  (row ? row + 1 : 0) * sampler->cpu_count,
		.id = (uint32_t)perfring_identifier_of(record),
		.since = perfring_twin_time(origin[1]),
	};

	if (record->type == PERFRING_RECORD_FORK)
		perfring_twins_forget(&session->twins, record->task->tid, twin.since);
	return perfring_twins_repeat(&session->twins, twin,
				     (perfring_count_of(&sampler->list) + 1) * sampler->cpu_count);
}

bool perfring_is_unwanted(struct perfring_session *session, const struct perfring_cpu_ring *ring,
			  const struct perfring_record *record)
{
	const perfring_word *origin = perfring_origin_of(record);

	/* It counts for the whole ring, whichever task came next. */
	if (record->type == PERFRING_RECORD_LOST)
		return false;
	if (session->drops_children && perfring_first_half(origin[0]) != (uint32_t)session->owner)
		return true;
	return session->drops_twins && is_twin(session, ring, record, origin);
}
