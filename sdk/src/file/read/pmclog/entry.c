/* SPDX-License-Identifier: MIT */
/* The layouts of a log's entries. Nothing here changes the input, so it can be read twice. */
#include <string.h>

#include "file/read/fields.h"
#include "file/read/pmclog/pmclog.h"

#define MAGIC 0xee
#define MULTIPART 2U /* in a callchain's flags */

/*
 * A character for each field behind the header:
 *
 *	p t c	pid, tid, child's pid		a b	an address, a second one
 *	m e f	pmcid, event, flags		s	a path
 *	r	a 64-bit rate			n	a name, perhaps with no NUL
 *	-	32 bits that are not used	*	frames
 */
static const struct {
	char name[16], old[8], new[8];
} types[PMCLOG_TYPE_COUNT] = {
	[PMCLOG_CLOSELOG] = { "CLOSELOG", "", "" },
	[PMCLOG_DROPNOTIFY] = { "DROPNOTIFY", "", "" },
	[PMCLOG_INITIALIZE] = { "INITIALIZE", "--", "--" },
	[PMCLOG_PCSAMPLE] = { "PCSAMPLE", "pamf", "" },
	[PMCLOG_PMCALLOCATE] = { "PMCALLOCATE", "mef", "mef-r" },
	[PMCLOG_PMCATTACH] = { "PMCATTACH", "mps", "mps" },
	[PMCLOG_PMCDETACH] = { "PMCDETACH", "mp", "mp" },
	[PMCLOG_PROCCSW] = { "PROCCSW", "m--p", "--mpt" },
	[PMCLOG_PROCEXEC] = { "PROCEXEC", "pams", "pmabs" },
	[PMCLOG_PROCEXIT] = { "PROCEXIT", "m--p", "mp--" },
	[PMCLOG_PROCFORK] = { "PROCFORK", "pc", "pc" },
	[PMCLOG_SYSEXIT] = { "SYSEXIT", "p", "p" },
	[PMCLOG_USERDATA] = { "USERDATA", "-", "-" },
	[PMCLOG_MAP_IN] = { "MAP_IN", "pas", "p-as" },
	[PMCLOG_MAP_OUT] = { "MAP_OUT", "pab", "p-ab" },
	[PMCLOG_CALLCHAIN] = { "CALLCHAIN", "pmf*", "ptmf*" },
	/* The kernel writes the rate, although its header file has none. */
	[PMCLOG_PMCALLOCATEDYN] = { "PMCALLOCATEDYN", "mefn", "mef-rn" },
	[PMCLOG_THR_CREATE] = { "THR_CREATE", "", "tpf-n" },
	[PMCLOG_THR_EXIT] = { "THR_EXIT", "", "t" },
	[PMCLOG_PROC_CREATE] = { "PROC_CREATE", "", "pfn" },
};

const char *perfring_pmclog_type_name(uint32_t type)
{
	return type && type < PMCLOG_TYPE_COUNT ? types[type].name : NULL;
}

static const char *layout_of(const struct perfring_pmclog *log, enum pmclog_type type)
{
	if (log->old)
		return types[type].old;
	return type == PMCLOG_PROCEXEC && log->version >> 24 == 9 ? "pmas" : types[type].new;
}

static uint32_t header_size(const struct perfring_pmclog *log)
{
	return log->old ? 12 : 16;
}

/* The low half comes first, in either byte order. */
uint64_t perfring_pmclog_number(const struct perfring_pmclog *log, const uint8_t *data,
				uint32_t size)
{
	const bool swap = log->reading->swap;

	return perfring_load(data, 4, swap) |
	       (size == 8 ? perfring_load(data + 4, 4, swap) << 32 : 0);
}

uint32_t perfring_pmclog_length(const struct perfring_pmclog *log, const uint8_t *data)
{
	const uint32_t word = (uint32_t)perfring_pmclog_number(log, data, 4);
	const uint32_t length = word & 0xffff;

	return word >> 24 == MAGIC && length >= header_size(log) && length % 4 == 0 ? length : 0;
}

uint32_t perfring_pmclog_stored_type(const struct perfring_pmclog *log, const uint8_t *data)
{
	return perfring_pmclog_number(log, data, 4) >> 16 & 0xff;
}

struct pmclog_entry perfring_pmclog_entry_at(const struct perfring_pmclog *log, const uint8_t *data)
{
	uint32_t type = perfring_pmclog_stored_type(log, data);

	if (log->old ? type == PMCLOG_INITIALIZE || type >= PMCLOG_THR_CREATE
		     : type == PMCLOG_PCSAMPLE || type >= PMCLOG_TYPE_COUNT)
		type = PMCLOG_UNKNOWN;
	else if (log->old && type < PMCLOG_INITIALIZE)
		type++;
	return (struct pmclog_entry){ .type = type,
				      .data = data,
				      .size = perfring_pmclog_length(log, data) };
}

bool perfring_pmclog_has_address(const struct pmclog_entry *entry)
{
	return strpbrk(types[entry->type].old, "a*");
}

/* Four bytes of a path are never these; the high half of an address always has one of them. */
static uint32_t hint_from_path(const uint8_t *word, uint32_t left)
{
	return left > 4 && (memchr(word, 0, 4) || memchr(word, 0xff, 4)) ? 8 : 4;
}

/* The second word is a return address, or else the high half of the first frame. */
static uint32_t hint_from_frames(const struct perfring_pmclog *log, const uint8_t *frames,
				 uint32_t size)
{
	uint64_t word;

	if (size % 8)
		return 4;
	word = perfring_pmclog_number(log, frames + 4, 4);
	return word >> 16 == 0 || word >> 16 == 0xffff || !(word & 0xffff) ? 8 : 4;
}

uint32_t perfring_pmclog_size_hint(const struct perfring_pmclog *log,
				   const struct pmclog_entry *entry)
{
	const char *layout = layout_of(log, entry->type);
	const uint32_t offset = header_size(log) + 4 * (uint32_t)strcspn(layout, "a*");
	const uint32_t left = entry->size > offset ? entry->size - offset : 0;
	const uint8_t *address = entry->data + (left ? offset : 0);

	if (!left)
		return 0;
	switch (entry->type) {
	case PMCLOG_PCSAMPLE:
		return left == 12 || left == 16 ? left - 8 : 0;
	case PMCLOG_MAP_OUT:
		return left == 8 || left == 16 ? left / 2 : 0;
	case PMCLOG_MAP_IN:
		return left > 4 ? hint_from_path(address + 4, left - 4) : 0;
	case PMCLOG_PROCEXEC:
		return !strcmp(layout, "pmas") && left > 4 ? hint_from_path(address + 4, left - 4)
							   : 0;
	case PMCLOG_CALLCHAIN:
		return !log->old && perfring_pmclog_number(log, address - 4, 4) & MULTIPART
			       ? 0
			       : hint_from_frames(log, address, left);
	default:
		return 0;
	}
}

static uint64_t time_of(const struct perfring_pmclog *log, const uint8_t *data)
{
	const uint64_t frequency = log->tsc_frequency;
	uint64_t tsc, ticks, ns;

	if (!log->timed)
		return 0;
	/* The kernel cuts the nanoseconds to 28 bits, so only the seconds are right. */
	if (log->old)
		return perfring_pmclog_number(log, data + 4, 4) * NS_PER_SECOND;
	tsc = perfring_load(data + 8, 8, log->reading->swap);
	ticks = tsc < log->start_tsc ? log->start_tsc - tsc : tsc - log->start_tsc;
	ns = ticks / frequency * NS_PER_SECOND + ticks % frequency * NS_PER_SECOND / frequency;
	if (tsc >= log->start_tsc)
		return log->start_time + ns;
	return ns < log->start_time ? log->start_time - ns : 0;
}

static uint64_t take(const struct perfring_pmclog *log, struct perfring_fields *fields,
		     uint32_t size)
{
	const uint8_t *bytes = perfring_take_bytes(fields, size);

	return bytes ? perfring_pmclog_number(log, bytes, size) : 0;
}

/* Four pairs of a type and a length in addresses tell what comes before the frames. */
static void skip_parts(const struct perfring_pmclog *log, struct perfring_fields *fields)
{
	const uint8_t *pairs = perfring_take_bytes(fields, 8);
	const uint8_t frames = 1;

	for (size_t i = 0; pairs && i < 8 && pairs[i] > frames; i += 2)
		perfring_take_bytes(fields, (uint64_t)pairs[i + 1] * log->address_size);
}

static const char *take_frames(const struct perfring_pmclog *log, struct perfring_fields *fields,
			       struct pmclog_entry *entry)
{
	if (log->version >> 24 >= 10 && entry->flags & MULTIPART)
		skip_parts(log, fields);
	entry->frames = fields->next;
	entry->frame_count = (uint32_t)(fields->left / log->address_size);
	if (fields->left % log->address_size)
		return "a callchain ends within an address";
	return entry->frame_count > PMCLOG_FRAMES_MAX ? "a callchain has over 512 frames" : NULL;
}

static const char *take_text(struct perfring_fields *fields, bool is_path,
			     struct pmclog_entry *entry)
{
	const char *text = (const char *)fields->next;
	const size_t length = strnlen(text, fields->left);

	entry->text = (struct perfring_span){ text, text + length };
	if (length > PMCLOG_PATH_MAX)
		return "a name has over 1024 bytes";
	return is_path && length == fields->left ? "a path has no end" : NULL;
}

static uint32_t *word_for(struct pmclog_entry *entry, char field)
{
	switch (field) {
	case 'p':
		return &entry->pid;
	case 't':
		return &entry->tid;
	case 'c':
		return &entry->child;
	case 'm':
		return &entry->pmcid;
	case 'e':
		return &entry->event;
	default:
		return &entry->flags;
	}
}

const char *perfring_pmclog_decode(const struct perfring_pmclog *log, struct pmclog_entry *entry)
{
	struct perfring_fields fields = { .next = (uint8_t *)(uintptr_t)entry->data,
					  .left = entry->size };
	const char *fault = NULL;

	perfring_take_bytes(&fields, header_size(log));
	entry->time = time_of(log, entry->data);
	for (const char *field = layout_of(log, entry->type); *field; field++) {
		if (*field == '-')
			take(log, &fields, 4);
		else if (*field == 'r')
			entry->rate = take(log, &fields, 8);
		else if (*field == 'a')
			entry->address = take(log, &fields, log->address_size);
		else if (*field == 'b')
			entry->second_address = take(log, &fields, log->address_size);
		else if (*field == 's' || *field == 'n')
			fault = take_text(&fields, *field == 's', entry);
		else if (*field == '*')
			fault = take_frames(log, &fields, entry);
		else
			*word_for(entry, *field) = (uint32_t)take(log, &fields, 4);
	}
	if (log->old)
		entry->tid = entry->pid;
	return fields.overrun ? "a record is too short for its type" : fault;
}
