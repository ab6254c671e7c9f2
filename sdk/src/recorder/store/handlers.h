/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_RECORDER_STORE_HANDLERS_H
#define PERFRING_RECORDER_STORE_HANDLERS_H

#include <perfring/machine.h>

#include "recorder/stage.h"

struct perfring_observer {
	struct perfring_store store;
	struct perfring_status *status;
	const struct perfring_handlers *handlers;
	void *context;
	struct perfring_machine *machine;
	bool round_has_records;
};

#endif
