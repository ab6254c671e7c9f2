/* SPDX-License-Identifier: MIT */
#include "convert_profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "off_cpu.h"

#define EVENTS_SAID_MAX 8

static void add_records(struct conversion *conversion, struct event_profile *profile)
{
	uint64_t first = UINT64_MAX, last = 0;
	struct perfring_record record;
	struct perfring_sample sample;

	while (perfring_machine_next(&conversion->symbols.machine, &conversion->input.reader,
				     &record, &sample) > 0) {
		if (perfring_profile_add(&profile->all, &record, &sample))
			die("out of memory");
		if (record.type != PERFRING_RECORD_SAMPLE || !sample.time)
			continue;
		first = sample.time < first ? sample.time : first;
		last = sample.time > last ? sample.time : last;
	}
	if (perfring_profile_finish(&profile->all))
		die("out of memory");
	profile->duration_ns = last ? last - first : 0;
}

/* "cycles" also stands for "cycles:u" and "cycles:ppp". */
static bool has_base_name(const char *name, const char *base)
{
	const size_t length = strlen(base);

	return !strncmp(name, base, length) && name[length] == ':' &&
	       !name[length + 1 + strspn(name + length + 1, "ukhpPGHISDWeb")];
}

static const struct perfring_event *named_event(const struct perfring_recording *recording,
						const char *name)
{
	const struct perfring_event *end = recording->events + recording->event_count;

	for (const struct perfring_event *event = recording->events; event < end; event++)
		if (!strcmp(event->name, name))
			return event;
	for (const struct perfring_event *event = recording->events; event < end; event++)
		if (has_base_name(event->name, name))
			return event;
	die("the recording has no event '%s'; 'perfring info' lists those that it has", name);
}

static const struct perfring_event *first_sampled_event(const struct perfring_profile *all)
{
	const struct perfring_event *first = NULL;

	for (uint32_t i = 0; i < all->entry_count; i++)
		if (!first || all->entries[i].event < first)
			first = all->entries[i].event;
	return first;
}

static void say_left_out(const struct event_profile *profile)
{
	const char *said[EVENTS_SAID_MAX + 1] = { profile->event->name };
	size_t count = 1;

	say("this is %s; %" PRIu64 " samples of other events are left out", said[0],
	    profile->all.counts.samples - profile->samples);
	for (uint32_t i = 0; i < profile->all.entry_count && count <= EVENTS_SAID_MAX; i++) {
		const char *name = profile->all.entries[i].event->name;
		size_t known = 0;

		while (known < count && strcmp(said[known], name) != 0)
			known++;
		if (known < count)
			continue;
		said[count++] = name;
		say("--event %s gives another", name);
	}
}

static int compare_entries(const void *one, const void *other)
{
	const struct perfring_profile_entry *a = one, *b = other;

	if (a->command != b->command)
		return strcmp(a->command, b->command);
	return (a->stack > b->stack) - (a->stack < b->stack);
}

static void take_entries(struct event_profile *profile)
{
	const struct perfring_profile *all = &profile->all;

	profile->entries = allocated(calloc(all->entry_count + 1, sizeof(*all->entries)));
	for (uint32_t i = 0; profile->event && i < all->entry_count; i++) {
		if (strcmp(all->entries[i].event->name, profile->event->name) != 0)
			continue;
		profile->entries[profile->entry_count++] = all->entries[i];
		profile->samples += all->entries[i].samples;
		profile->period += all->entries[i].period;
	}
	qsort(profile->entries, profile->entry_count, sizeof(*all->entries), compare_entries);
}

static void read_absences(struct conversion *conversion, struct event_profile *profile)
{
	struct perfring_off_cpu off_cpu = { .profile = &profile->all };
	const struct perfring_profile *all = &profile->all;
	struct perfring_record record;
	struct perfring_sample sample;

	off_cpu_survey(&off_cpu, &conversion->input);
	symbols_start(&conversion->symbols, &conversion->input);
	input_open(&conversion->input);
	while (perfring_machine_next(&conversion->symbols.machine, &conversion->input.reader,
				     &record, &sample) > 0)
		if (perfring_off_cpu_add(&off_cpu, &record, &sample))
			die("out of memory");
	if (perfring_off_cpu_finish(&off_cpu))
		die("out of memory");
	off_cpu_say_missing(&off_cpu, &conversion->input.reader.recording);
	perfring_off_cpu_free(&off_cpu);

	profile->entries = allocated(calloc(all->entry_count + 1, sizeof(*all->entries)));
	for (uint32_t i = 0; i < all->entry_count; i++) {
		struct perfring_profile_entry *entry = &profile->entries[profile->entry_count];

		*entry = all->entries[i];
		entry->samples = (entry->period + 500) / 1000;
		profile->samples += entry->samples;
		profile->entry_count += !!entry->samples;
	}
	qsort(profile->entries, profile->entry_count, sizeof(*all->entries), compare_entries);
}

void read_profile(struct conversion *conversion, uint32_t keep, struct event_profile *profile)
{
	*profile = (struct event_profile){
		.all.keep = keep | PERFRING_KEEP_COMMAND | PERFRING_KEEP_CALLERS,
	};
	if (conversion->off_cpu) {
		read_absences(conversion, profile);
		return;
	}
	symbols_start(&conversion->symbols, &conversion->input);
	input_open(&conversion->input);
	add_records(conversion, profile);
	profile->event = conversion->event ? named_event(&conversion->input.reader.recording,
							 conversion->event)
					   : first_sampled_event(&profile->all);
	take_entries(profile);
	if (!profile->samples)
		say("%s has no samples", profile->event ? profile->event->name : "the recording");
	else if (!conversion->event && profile->samples < profile->all.counts.samples)
		say_left_out(profile);
}

int close_profile(struct conversion *conversion, struct event_profile *profile)
{
	symbols_say_unnamed(&conversion->symbols);
	symbols_say_cut_stacks(&conversion->symbols, &conversion->input.reader.recording);
	free(profile->entries);
	perfring_profile_free(&profile->all);
	return input_close(&conversion->input);
}

void open_text_output(const struct conversion *conversion)
{
	text_redirect(open_output(conversion),
		      conversion->output_path ? conversion->output_path : "standard output");
}

void texts_start(struct texts *texts)
{
	*texts = (struct texts){ .fd = memfd_create("names", MFD_CLOEXEC) };
	if (texts->fd < 0)
		die("cannot keep the names in memory: %s", strerror(errno));
	text_redirect(texts->fd, "the list of names");
}

uint32_t texts_add(struct texts *texts, const char *before, const char *name,
		   const struct perfring_syntax *syntax, const char *after)
{
	text_put(before);
	text_escaped(name, strlen(name), syntax);
	text_put(after);
	text_char('\0');
	return texts->count++;
}

void texts_finish(struct texts *texts)
{
	size_t size;
	char *text;

	text_redirect(STDOUT_FILENO, "standard output");
	size = (size_t)lseek(texts->fd, 0, SEEK_CUR);
	text = texts->bytes = allocated(malloc(size + 1));
	if (pread(texts->fd, text, size, 0) != (ssize_t)size)
		die("out of memory");
	close(texts->fd);
	texts->list = allocated(calloc(texts->count + 1, sizeof(char *)));
	for (uint32_t i = 0; i < texts->count; i++, text += strlen(text) + 1)
		texts->list[i] = text;
}

void texts_free(struct texts *texts)
{
	free(texts->list);
	free(texts->bytes);
}
