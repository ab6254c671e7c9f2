/* SPDX-License-Identifier: MIT */
/* The recorder's stage that turns stack dumps into callchains. */
#include <sys/utsname.h>

#include "linux/session.h"
#include "symbol/unwind/calls.h"

/* Reading tables takes longer than a ring of dumps lasts, and is not the program's work. */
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
	session->wants_registers = options->user_registers;
	session->is_loading_tables = true;
	error = perfring_snapshot(session, options);
	session->is_loading_tables = false;
	return error;
}

/* A command has mapped nothing at the start. Other new code waits for its first sample. */
void perfring_load_tables_of(struct perfring_session *session, const struct perfring_record *record)
{
	if (record->type == PERFRING_RECORD_MMAP2 &&
	    perfring_record_mode(record) == PERFRING_MODE_USER &&
	    !(record->misc & PERFRING_MISC_MMAP_DATA) &&
	    (session->is_loading_tables || record->mmap2->pid == (uint32_t)session->command.pid))
		session->unwinder->calls->load(session->unwinder, session->machine,
					       record->mmap2->pid, record->mmap2->addr);
}

int perfring_unwind_sample(struct perfring_session *session, struct perfring_record *record)
{
	struct perfring_unwinder *unwinder = session->unwinder;
	const struct perfring_event *stored = record->event;
	struct perfring_event opened = *stored;
	struct perfring_sample sample;

	/* The file describes the event as it is stored, and the kernel was asked for more. */
	perfring_ask_for_dumps(&opened.attr, session->sampler.dump_size);
	record->event = &opened;
	if (perfring_sample_decode(record, &sample)) {
		record->event = stored;
		return -EBADMSG;
	}
	sample.machine = session->machine;
	unwinder->calls->unwind(unwinder, &sample);
	if (!session->wants_registers)
		sample.fields &= ~PERFRING_SAMPLE_REGS_USER;
	*record = unwinder->calls->rewrite(unwinder, record, &sample, stored);
	return 0;
}
