/* SPDX-License-Identifier: MIT */
/* Replaces stack copies with the callchains that they hold, which perf reads for any CPU. */
#include <inttypes.h>

#include "convert/perf.h"

#define COPY_FIELDS (PERFRING_SAMPLE_REGS_USER | PERFRING_SAMPLE_STACK_USER)

static bool has_stack_copies(const struct perfring_event *event)
{
	const uint64_t fields = COPY_FIELDS | PERFRING_SAMPLE_CALLCHAIN;

	return (event->attr.sample_type & fields) == fields;
}

void plan_stacks(struct rewriting *rewriting, struct conversion *conversion)
{
	bool unwinds = false;

	rewriting->drops_copies = conversion->drops_copies;
	for (uint32_t i = 0; i < rewriting->recording.event_count; i++) {
		struct perfring_attr *attr = &rewriting->events[i].attr;

		unwinds = unwinds || has_stack_copies(&rewriting->events[i]);
		if (rewriting->drops_copies && attr->sample_type & PERFRING_SAMPLE_STACK_USER) {
			attr->sample_type &= ~COPY_FIELDS;
			attr->sample_regs_user = attr->sample_stack_user = 0;
			attr->exclude_callchain_user = false;
			attr->sample_max_stack = PERFRING_NO_MAX_STACK;
		}
	}
	unwinds = unwinds && PERFRING_CONFIG_UNWINDER;
	if (PERFRING_CONFIG_MACHINE && (unwinds || conversion->filters.commands.count)) {
		rewriting->symbols = &conversion->symbols;
		rewriting->symbols->no_functions = true;
		rewriting->symbols->no_callers = !unwinds;
		symbols_start(rewriting->symbols, &conversion->input);
	}
}

/* The stacks whose stack copies have no more callers to give. */
static uint64_t exhausted(const struct symbols *symbols)
{
	const uint64_t *stacks = symbols->stacks.unwinder.stacks;

	return stacks[PERFRING_STACK_WHOLE] + stacks[PERFRING_STACK_SHORT_DUMP];
}

int next_record(struct rewriting *rewriting, struct perfring_reader *reader,
		struct perfring_record *record)
{
	struct symbols *symbols = rewriting->symbols;

	if (!PERFRING_CONFIG_MACHINE || !symbols)
		return perfring_reader_next(reader, record);

	const uint64_t before = exhausted(symbols);
	const int result =
		perfring_machine_next(&symbols->machine, reader, record, &rewriting->unwound);

	rewriting->copy_is_exhausted = exhausted(symbols) != before;
	return result;
}

/* Never both: perf would add the frames that it unwinds from the copy to those that are there. */
void replace_stack_copy(struct rewriting *rewriting, struct perfring_sample *sample)
{
	if (!sample->stack.size)
		return;
	if (!rewriting->copy_is_exhausted && !rewriting->drops_copies) {
		rewriting->kept_copies++;
		return;
	}
	leave_out(rewriting, !rewriting->copy_is_exhausted,
		  "stack copies that may hold more callers");
	if (rewriting->symbols)
		sample->callchain = rewriting->unwound.callchain;
	sample->stack.size = 0;
}

void say_stacks(const struct rewriting *rewriting, const struct perfring_reader *reader)
{
	if (!PERFRING_CONFIG_UNWINDER || !rewriting->symbols || rewriting->symbols->no_callers)
		return;
	symbols_say_cut_stacks(rewriting->symbols, &reader->recording);
	if (rewriting->kept_copies)
		say("samples that keep their stack copies: %" PRIu64
		    "; --drop-dumps stores the frames that were found instead",
		    rewriting->kept_copies);
}
