/* SPDX-License-Identifier: MIT */
/* The recorder's stage that turns stack dumps into callchains. */
#include <sys/utsname.h>

#include "linux/session.h"
#include "symbol/unwind/calls.h"

/* Reading tables takes longer than a ring of dumps lasts, and must not be sampled as the program's
 * work. */
int perfring_load_tables(struct perfring_session *session,
			 const struct perfring_recorder_options *options)
{
	struct utsname host;
	int error;

	uname(&host);
	session->machine->go_live(session->machine, &(struct perfring_recording){
							    .hostname = host.nodename,
							    .os_release = host.release,
							    .arch = host.machine,
						    });
	session->is_loading_tables = true;
	error = perfring_snapshot(session, options);
	session->is_loading_tables = false;
	return error;
}

void perfring_load_tables_of(struct perfring_session *session, const struct perfring_record *record)
{
	struct perfring_machine *machine = session->machine;

	if (record->type == PERFRING_RECORD_MMAP2 &&
	    perfring_record_mode(record) == PERFRING_MODE_USER &&
	    !(record->misc & PERFRING_MISC_MMAP_DATA) &&
	    !machine->dispatch(machine, NULL, record, NULL))
		session->unwinder->calls->load(session->unwinder, machine, record->mmap2->pid,
					       record->mmap2->addr);
}

int perfring_unwind_sample(struct perfring_session *session, struct perfring_record *record)
{
	struct perfring_unwinder *unwinder = session->unwinder;
	const struct perfring_event *stored = record->event;
	struct perfring_event opened = *stored;
	struct perfring_sample sample;

	perfring_ask_for_dumps(&opened.attr, session->sampler.dump_size);
	record->event = &opened;
	if (perfring_sample_decode(record, &sample)) {
		record->event = stored;
		return -EBADMSG;
	}
	sample.machine = session->machine;
	unwinder->calls->unwind(unwinder, &sample);
	*record = unwinder->calls->rewrite(unwinder, record, &sample, stored);
	return 0;
}
