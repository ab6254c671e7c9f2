/* SPDX-License-Identifier: MIT */
/*
 * A format's "print fmt" is a C expression, and libtraceevent trusts it: a false one can divide by
 * zero, read anywhere or fill the memory. So the library runs in a child, which may die of that.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

#include "common/text.h"
#include "script/script.h"
#include "script/trace.h"

#define PATIENCE_SECONDS 5
#define EXTRA_MEMORY (512UL << 20)

static struct {
	uint64_t format; /* its index */
	uint8_t raw[PERFRING_RECORD_MAX];
} request;

static char answer[PERFRING_RECORD_MAX];

/* For %ps. The machine is as it was at the fork. */
static char *name_function(void *context, unsigned long long *address, char **module)
{
	const struct perfring_sample *sample = context;
	struct perfring_location place;

	perfring_machine_locate(sample->machine, sample, PERFRING_MODE_KERNEL, *address, &place);
	if (!place.function)
		return NULL;
	*address -= place.function_offset;
	*module = NULL;
	return (char *)script_function_name(&place);
}

static void limit_child(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char pages[24];

	if (file && fgets(pages, sizeof(pages), file)) {
		const rlim_t size =
			strtoull(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE) + EXTRA_MEMORY;

		setrlimit(RLIMIT_AS, &(struct rlimit){ size, size });
	}
	if (file)
		fclose(file);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 0);
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
}

/* Answers with a text and its NUL, or with just a newline if the library cannot read the format. */
static _Noreturn void serve(int fd, const struct perfring_trace_formats *formats,
			    const struct perfring_sample *sample)
{
	struct tep_handle *tep = tep_alloc();
	struct tep_event **events = allocated(calloc(formats->count, sizeof(void *)));
	struct trace_seq text;
	ssize_t size;

	limit_child();
	trace_seq_init(&text);
	tep_set_long_size(tep, formats->long_size);
	tep_set_file_bigendian(tep, formats->is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_parse_printk_formats(tep, formats->strings);
	tep_set_function_resolver(tep, name_function, (void *)sample);
	while ((size = recv(fd, &request, sizeof(request), 0)) > 0) {
		const struct perfring_trace_format *format = &formats->all[request.format];
		struct tep_event *event = events[request.format];
		struct tep_record record = { .data = request.raw,
					     .size = (int)size - (int)sizeof(request.format) };

		if (!event &&
		    tep_parse_format(tep, &event, format->text, strlen(format->text), "") && !event)
			break;
		events[request.format] = event;
		if ((unsigned int)event->flags & TEP_EVENT_FL_FAILED) {
			send(fd, "\n", 1, 0);
			continue;
		}
		trace_seq_reset(&text);
		tep_print_event(tep, &text, &record, "%s", TEP_PRINT_INFO);
		trace_seq_terminate(&text);
		if (text.state != TRACE_SEQ__GOOD || text.len >= sizeof(answer) ||
		    send(fd, text.buffer, text.len + 1, 0) < 0)
			break;
	}
	_exit(EXIT_SUCCESS);
}

static pid_t start_child(int *fd, const struct perfring_trace_formats *formats,
			 const struct perfring_sample *sample)
{
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	int ends[2];
	pid_t child;

	text_flush();
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) ||
	    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    (child = fork()) < 0)
		die("cannot start a process for libtraceevent: %s", strerror(errno));
	close(ends[!child ? 0 : 1]);
	if (!child)
		serve(ends[1], formats, sample);
	*fd = ends[0];
	return child;
}

const char *trace_library_text(const struct perfring_trace_formats *formats,
			       const struct perfring_trace_format *format,
			       const struct perfring_sample *sample)
{
	static pid_t child;
	static int fd;
	const struct perfring_trace_value type = {
		.field = &(struct perfring_trace_field){ .size = 2 },
		.bytes = { sample->raw.data, 2 },
		.count = 1,
		.is_big_endian = formats->is_big_endian,
	};
	ssize_t size;

	/* The library finds the format by the number that the data starts with. */
	if (fd < 0 || sample->raw.size < 2 || perfring_trace_number(&type, 0) != format->id)
		return NULL;
	if (!child)
		child = start_child(&fd, formats, sample);
	request.format = (uint64_t)(format - formats->all);
	memcpy(request.raw, sample->raw.data, sample->raw.size);
	size = send(fd, &request, sizeof(request.format) + sample->raw.size, MSG_NOSIGNAL);
	if (size > 0)
		size = TEMP_FAILURE_RETRY(recv(fd, answer, sizeof(answer), 0));
	if (size > 0)
		return answer[size - 1] ? NULL : answer;

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	close(fd);
	fd = -1;
	say("libtraceevent failed on the format of tracepoint %llu, so fields are now printed by name",
	    (unsigned long long)format->id);
	return NULL;
}
