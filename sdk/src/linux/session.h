/* SPDX-License-Identifier: MIT */
/* A recorder's state, at the start of the caller's memory, and the parts that work on it. */
#ifndef PERFRING_LINUX_SESSION_H
#define PERFRING_LINUX_SESSION_H

#include <limits.h>
#include <perfring/fd_sink.h>
#include <perfring/machine.h>
#include <perfring/recorder.h>
#include <perfring/writer.h>

#include "linux/build_id.h"
#include "linux/command.h"
#include "linux/options.h"
#include "linux/own_records.h"
#include "linux/sampler.h"
#include "linux/storage.h"
#include "linux/twins.h"

#define PERFRING_DEFAULT_FREQUENCY 997U /* off the timer tick's beat */
#define PERFRING_DEFAULT_RING_SIZE (128UL * 1024)

/* Only other programs start and map enough to fill a sideband ring. */
#define PERFRING_REPAIRS_NAMES (PERFRING_CONFIG_ATTACH || PERFRING_CONFIG_COMMAND)

/* In the poll set, in place of a descriptor that a step need not touch. */
#define PERFRING_JUST_WAKES (-1)

/* The descriptor that took the place of one in the file, when their CPU came online. */
struct perfring_stand_in {
	uint64_t id, id_in_file;
	uint64_t count_before,
		last_count; /* in samples: of those that it follows, and with its own */
};

struct perfring_session {
	struct perfring_summary *summary;
	struct perfring_diagnosis *diagnosis;
	int owner; /* the process that started it */
	int error; /* the first one of a step */
	bool busy; /* in a call, whose handlers must not make another */
	enum perfring_target target;
	struct perfring_sampler sampler;
	uint32_t cpus_available, cpus_online;
	uint32_t group_retries;
	const struct perfring_bytes *features; /* NULL without tracepoints and layouts */
	struct perfring_own_records *own;      /* NULL without an emitter */

	bool runs_command;
	struct perfring_command command;

	int timer_fd;
	uint32_t tick_ms;
	uint32_t ticks_left; /* until the duration is over; 0 if there is none */
	uint64_t ms_since_checkpoint;
	uint32_t checkpoint_interval_ms;

	struct perfring_sink *sink; /* NULL with handlers alone */
	struct perfring_plain_sink plain;
	struct perfring_uring_sink uring;
	int file_fd, directory_fd; /* -1 unless we opened them */
	struct perfring_writer writer;
	struct perfring_storage storage;
	bool has_unsafe_records;	      /* since the last checkpoint */
	bool file_is_closed;		      /* between those of a series */
	struct perfring_series_state *series; /* or NULL */
	const struct perfring_handlers *handlers;
	void *context;
	struct perfring_machine *machine;
	/* The machine's, if samples are stored as it makes them. */
	struct perfring_unwinder *unwinder;
	bool is_loading_tables;
	bool wants_registers; /* for their own sake, and not just for unwinding */

	/* A pass over the rings stops where the output is full, and goes on from there. */
	bool stalled;
	bool round_has_records;
	uint64_t lost_in_rings; /* of which LOST records have told */
	uint64_t shed;		/* records that we dropped ourselves, and have not told of yet */

	/* Once a sideband ring was full: the processes that /proc has described since, by pid. */
	bool lacks_names;
	uint32_t described[128];
	uint64_t last_repair_time;
	uint64_t repair_time; /* while that goes on: of the sample that needs the names */

	uint64_t forks;	      /* tasks that started, each with a period of its own to count down */
	uint64_t newest_time; /* of a record from the rings */

	/* For a target of CPUs: one for each ring and event. */
	struct perfring_stand_in *stand_ins;
	uint64_t cpus_checked_ns;

	struct perfring_map_identifier map_identifier;

	bool drops_children; /* the kernel cannot keep forked children out */
	bool drops_twins;
	struct perfring_twins twins;

	/* Where we make a record of our own: at most a map with its path and trailer. */
	uint64_t draft[PERFRING_MAP_RECORD_MAX / 8];
};

/* A macro, so that the calls behind it go even where nothing is inlined. */
#define perfring_has_emitter(session) (PERFRING_CONFIG_EMITTER && (session)->own)

/* Of the recording: the sampler's, and then the layouts'. */
static inline uint32_t perfring_event_count(const struct perfring_session *session)
{
	return perfring_count_of(&session->sampler.list) +
	       (perfring_has_emitter(session) ? session->own->ring.layout_count : 0);
}

/* plan.c: lays out the events, the CPUs and the memory. */
extern const char perfring_default_event[];
int perfring_plan(struct perfring_session *session, const struct perfring_recorder_options *options,
		  struct perfring_arena *arena);

/* plan_attrs.c: the part of that which fills in the listed events' attrs. */
void perfring_plan_attrs(struct perfring_session *session,
			 const struct perfring_recorder_options *options);

/* tracing.c: makes session->features, with the formats of the tracepoints and the layouts. */
#define PERFRING_HAS_TRACING (PERFRING_CONFIG_TRACEPOINTS || PERFRING_CONFIG_EMITTER)
int perfring_plan_tracing(struct perfring_session *session,
			  const struct perfring_layout *const *layouts,
			  struct perfring_arena *arena);

/* attach.c: opens the events on the target, asking less of a kernel that refuses. */
int perfring_attach(struct perfring_session *session,
		    const struct perfring_recorder_options *options);

/* refusal.c: these fill in the diagnosis, and return the error. */
int perfring_explain_refusal(const struct perfring_session *session, int thread, int error);
int perfring_explain_fd_limit(struct perfring_diagnosis *diagnosis);
int perfring_explain_memory(struct perfring_diagnosis *diagnosis);
int perfring_explain_output(const struct perfring_session *session, int error);

/* snapshot.c: emits the maps and names that were there before the events. */
int perfring_snapshot(struct perfring_session *session,
		      const struct perfring_recorder_options *options);
int perfring_snapshot_processes(struct perfring_session *session);
int perfring_snapshot_process(struct perfring_session *session, int pid);
int perfring_snapshot_name(struct perfring_session *session, int pid, int thread);

/* unwinding.c */
/* Before the events are open: reads the tables of all that the target has mapped. */
int perfring_load_tables(struct perfring_session *session,
			 const struct perfring_recorder_options *options);
/* If the record is a map of code that the machine has seen, reads its tables. */
void perfring_load_tables_of(struct perfring_session *session,
			     const struct perfring_record *record);
/* Makes the sample to store, which lasts until the next. Returns 0 or -EBADMSG. */
int perfring_unwind_sample(struct perfring_session *session, struct perfring_record *record);

/* hotplug.c: opens the events anew on each CPU that lost them. Returns 0 or the output's error. */
int perfring_revive_cpus(struct perfring_session *session);
void perfring_watch_cpus(struct perfring_session *session); /* once the events are open */

/* Makes a record of a ring with stand-ins a copy with the file's ids, and gives it its event. */
void perfring_restore_ids(const struct perfring_session *session,
			  const struct perfring_cpu_ring *ring, struct perfring_record *record);

/* silence.c: names the events that should have fired. Returns -ENODATA if one did so nowhere. */
int perfring_judge_silence(struct perfring_session *session);

/* Without `wait`, all these may stop short with -EAGAIN, and go on from there at the next call. */

/* drain.c: empties the rings into the output. */
int perfring_drain(struct perfring_session *session, bool wait);
int perfring_drain_last(struct perfring_session *session);
/* Whether what the last look left in each of the kernel's rings is at most 1 / `share` of it. */
bool perfring_rings_hold_at_most(const struct perfring_sampler *sampler, uint32_t share);
bool perfring_may_lack_names(struct perfring_session *session,
			     const struct perfring_record *sample);
/* Emits what /proc says, if the process is still as sampled. Uses the scratch, and returns 1. */
int perfring_repair_names(struct perfring_session *session, const struct perfring_record *sample,
			  bool is_unchanged);

/* sieve.c: gives a ring's record its event, and says whether it is a twin or a stranger's. */
void perfring_identify(const struct perfring_session *session, const struct perfring_cpu_ring *ring,
		       struct perfring_record *record);
bool perfring_is_unwanted(struct perfring_session *session, const struct perfring_cpu_ring *ring,
			  const struct perfring_record *record);

/* Every record has its task and then its time: behind a sample's id and ip, or as its trailer. */
static inline const perfring_word *perfring_origin_of(const struct perfring_record *record)
{
	const perfring_word *words = record->data;

	if (record->type == PERFRING_RECORD_SAMPLE)
		return words +
		       (record->event->attr.sample_type & PERFRING_SAMPLE_IDENTIFIER ? 3 : 2);
	return words + perfring_record_body_size(record) / 8;
}

/* emit.c: gives a record to the output or the series, and then to the handlers. */
int perfring_emit(struct perfring_session *session, struct perfring_record record, bool wait);
/* The part of that which writes and counts it. Past the storage's limit, it is left out. */
int perfring_store(struct perfring_session *session, const struct perfring_record *record,
		   bool wait);
bool perfring_fits(const struct perfring_session *session, uint32_t size);
/* Emits session->draft, whose fixed part of `size` bytes is filled in, with `name` behind it. */
int perfring_emit_draft(struct perfring_session *session, size_t size, const char *name);
int perfring_emit_loss(struct perfring_session *session, uint64_t lost, bool wait);
/* Threads that all wait give no records, so one of ours says until when that went on. */
int perfring_mark_time(struct perfring_session *session, uint64_t time);
/* Emits a FINISHED_ROUND, or a checkpoint if one is due. */
int perfring_end_round(struct perfring_session *session, bool wait);

/* recorder.c: a step's drain and flush. */
int perfring_move_records(struct perfring_session *session, bool ticked);

/* Ends the command, and closes all that is open. The session may be half made. */
void perfring_release(struct perfring_recorder *recorder);

#endif
