/* SPDX-License-Identifier: MIT */
/* The life of a series' files: begun, replayed into, ended and named. */
#include "linux/series.h"

#include <string.h>
#include <unistd.h>

#include "base/diagnose.h"
#include "file/commit.h"
#include "file/slots.h"
#include "linux/clock.h"

#define FILES_MAX 65536U

/* The head of a file with no more than a few hundred descriptors. A larger one may wait. */
#define HEAD_SIZE (16U * 1024)

PERFRING_STATIC_ASSERT(sizeof(struct perfring_series_state) + 1024 <=
		       PERFRING_SERIES_MEMORY(0, 0, 0) - PERFRING_MACHINE_MEMORY(0, 0, 0));

int perfring_series_init(struct perfring_series *series, const struct perfring_series_kind *kind,
			 size_t size, const struct perfring_series_options *options, void *memory,
			 size_t memory_size)
{
	struct perfring_arena arena = perfring_arena_over(memory, memory_size);
	struct perfring_series_state *state = perfring_arena_take(&arena, 1, size);

	if (options && options->max_files > FILES_MAX)
		return -EINVAL;
	if (!state)
		return -ENOMEM;
	series->state = memset(state, 0, size);
	state->kind = kind;
	state->ended_fd = -1;
	if (options)
		state->options = *options;
	state->kept = perfring_arena_take(&arena, state->options.max_files, sizeof(*state->kept));
	state->spare = arena;
	return state->kept && arena.left >= PERFRING_MACHINE_MEMORY(0, 0, 0) ? 0 : -ENOMEM;
}

int perfring_series_plan(struct perfring_series_state *series, struct perfring_session *session)
{
	if (series->session) {
		session->series = NULL;
		return perfring_reject(session->diagnosis,
				       "the series has served a start: initialize it again");
	}
	series->session = session;
	if (perfring_machine_init(&series->ledger, NULL, series->spare.next, series->spare.left))
		return perfring_fail(
			session->diagnosis, -ENOMEM,
			"the series' memory is too small: see PERFRING_SERIES_MEMORY()");
	return 0;
}

/* The options' strings are not ours to keep. Words past the room are left out. */
static void keep_command_line(struct perfring_series_state *series, const char *const *words)
{
	struct perfring_arena room =
		perfring_arena_over(series->command_line, sizeof(series->command_line));

	for (size_t i = 0; words[i] && i + 1 < PERFRING_ARRAY_SIZE(series->words); i++)
		series->words[i] = perfring_arena_string(&room, words[i], strlen(words[i]));
	series->recording.command_line = series->words;
}

void perfring_series_describe(struct perfring_series_state *series,
			      const struct perfring_recording *recording)
{
	uname(&series->host);
	series->recording = *recording;
	series->recording.hostname = series->host.nodename;
	series->recording.os_release = series->host.release;
	series->recording.arch = series->host.machine;
	if (recording->command_line)
		keep_command_line(series, recording->command_line);
}

void perfring_series_follow(struct perfring_series_state *series,
			    const struct perfring_record *record)
{
	struct perfring_machine *ledger = &series->ledger;

	perfring_machine_update(ledger, record);
	if (ledger->dropped <= series->dropped_at_last_look)
		return;
	/* Each lost EXIT leaves a thread behind, and over months those would fill any ledger. */
	perfring_machine_forget_ended(ledger);
	series->dropped_at_last_look = ledger->dropped + 256;
	series->session->summary->notes |= PERFRING_NOTE_NAMES_DROPPED;
}

int perfring_series_begin(struct perfring_series_state *series, bool wait)
{
	struct perfring_session *session = series->session;
	const int error = perfring_slots_make_room(&session->writer, HEAD_SIZE, wait);
	const int fd = error ? error : perfring_series_create_hidden(series);

	if (fd < 0)
		return fd;
	session->file_fd = session->plain.fd = session->uring.fd = fd;
	session->file_is_closed = false;
	/* A board's date may have been set since the last file. */
	if (PERFRING_CONFIG_EVENTS && series->recording.clock_resolution)
		perfring_note_clock(&series->recording);
	perfring_writer_begin(&session->writer, &series->recording);
	perfring_storage_measure(session);

	memset(&series->replay, 0, offsetof(struct perfring_replay, words));
	series->replayed.size = 0;
	series->replaying = series->is_hidden = true;
	series->samples = series->first_time = series->last_time = series->age_ms = 0;
	return session->writer.error;
}

int perfring_series_replay(struct perfring_series_state *series, bool wait)
{
	struct perfring_session *session = series->session;

	while (series->replaying) {
		const int error = series->replayed.size
					  ? perfring_store(session, &series->replayed, wait)
					  : 0;

		if (error)
			return error;
		series->replaying =
			perfring_replay_next(&series->replay, &series->ledger,
					     session->sampler.list.events, &series->replayed);
		series->head_size = perfring_writer_size(&session->writer);
	}
	return 0;
}

int perfring_series_store(struct perfring_series_state *series,
			  const struct perfring_record *record, bool wait)
{
	const int error = perfring_store(series->session, record, wait);

	if (error || record->type != PERFRING_RECORD_SAMPLE || series->session->storage.is_full)
		return error;
	series->last_time = perfring_origin_of(record)[1];
	if (!series->samples++)
		series->first_time = series->last_time;
	return 0;
}

static void set_aside(struct perfring_series_state *series)
{
	struct perfring_session *session = series->session;

	series->ended_fd = session->file_fd;
	series->ended_is_hidden = series->is_hidden;
	series->ended_is_empty = !series->samples && !series->recording.last_sample_time;
	series->ended = (struct perfring_series_file){
		.path = series->path,
		.directory_fd = session->directory_fd,
		.name = series->path + series->name_start,
		.samples = series->samples,
		.bytes = perfring_writer_size(&session->writer),
		.span_ns = series->last_time > series->first_time
				   ? series->last_time - series->first_time
				   : 0,
	};
	session->storage.earlier += series->ended.bytes;
	session->storage.still_kept += series->ended.bytes;
	session->file_fd = -1;
	session->file_is_closed = true;
	session->has_unsafe_records = false;
}

int perfring_series_end(struct perfring_series_state *series, bool wait)
{
	struct perfring_writer *writer = &series->session->writer;
	int error = perfring_series_settle(series, wait);

	if (!error)
		error = perfring_writer_settle(writer, wait);
	if (!error)
		error = perfring_writer_end(writer, wait);
	if (!error)
		set_aside(series);
	return error;
}

/* One that has failed is whole as far as its last checkpoint, and gets its name too. */
static int name_ended(struct perfring_series_state *series)
{
	struct perfring_session *session = series->session;
	const int close_error = close(series->ended_fd) && errno != EINTR ? -errno : 0;
	int error;

	series->ended_fd = -1;
	series->ended.is_cut_short = session->writer.error || close_error;
	error = perfring_series_name_ended(series);
	if (!error && !session->file_is_closed)
		error = perfring_series_unhide(series);
	perfring_writer_sync_name(&session->writer);
	return error ? error : close_error;
}

int perfring_series_settle(struct perfring_series_state *series, bool wait)
{
	int error, naming_error;

	if (series->ended_fd < 0)
		return 0;
	error = perfring_writer_settle(&series->session->writer, wait);
	if (error && !wait)
		return error;
	naming_error = name_ended(series);
	return error ? error : naming_error;
}

/* A file that the storage's limit or an error has cut off in its head holds nothing new. */
static bool is_worth_keeping(const struct perfring_series_state *series, bool undated)
{
	const struct perfring_session *session = series->session;

	if (session->storage.is_full && session->storage.earlier && !series->samples)
		return false;
	return session->writer.stored > session->writer.data_offset &&
	       (undated || !series->replaying);
}

int perfring_series_close(struct perfring_series_state *series, bool undated)
{
	struct perfring_session *session = series->session;
	struct perfring_writer *writer = &session->writer;
	int error = perfring_series_settle(series, true), later_error;

	if (!session->file_is_closed) {
		(void)!perfring_writer_close(writer);
		if (is_worth_keeping(series, undated)) {
			series->ended_is_last = undated;
			set_aside(series);
			later_error = name_ended(series);
			error = error ? error : later_error;
		} else {
			perfring_series_remove(series, series->is_hidden);
			session->file_is_closed = true;
		}
	}
	later_error = perfring_writer_settle(writer, true);
	return error ? error : later_error;
}
