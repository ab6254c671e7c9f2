/* SPDX-License-Identifier: MIT */
/* The observer, which gives the stored records to the program's machine and handlers. */
#include "recorder/store/handlers.h"

#include "base/diagnose.h"
#include "recorder/setup.h"

PERFRING_STATIC_ASSERT(sizeof(struct perfring_observer) <= PERFRING_STAGE_SIZE);

static int begin(struct perfring_store *store, struct perfring_setup *setup)
{
	struct perfring_machine *machine = ((struct perfring_observer *)store)->machine;

	if (PERFRING_CONFIG_MACHINE && machine)
		machine->go_live(machine, &setup->recording);
	return 0;
}

static int put(struct perfring_store *store, const struct perfring_record *record)
{
	struct perfring_observer *observer = (struct perfring_observer *)store;
	const bool is_empty_round = perfring_is_marker(record) && !observer->round_has_records;
	int error = 0;

	observer->round_has_records = !perfring_is_marker(record);
	if (is_empty_round)
		return 0;
	if (PERFRING_CONFIG_MACHINE && observer->machine)
		error = observer->machine->dispatch(observer->machine, observer->handlers, record,
						    observer->context);
	else if (PERFRING_CONFIG_LIVE_HANDLERS && observer->handlers)
		error = perfring_dispatch(observer->handlers, record, observer->context);
	if (error >= 0)
		return 0;
	/* The last round still completes the file, but calls no handler. */
	observer->handlers = NULL;
	return perfring_fail_errno(&observer->status->diagnosis, error, "a handler failed");
}

int perfring_add_handlers(struct perfring_setup *setup)
{
	struct perfring_observer *observer =
		perfring_arena_take(&setup->arena, 1, sizeof(*observer));

	if (!observer)
		return -ENOMEM;
	*observer = (struct perfring_observer){
		.store = { .begin = begin, .put = put },
		.status = setup->status,
		.handlers = setup->options->handlers,
		.context = setup->options->context,
		.machine = setup->options->machine,
	};
	setup->observer = &observer->store;
	return 0;
}
