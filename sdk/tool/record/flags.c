/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <perfring/arch.h>
#include <perfring/tracepoints.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/record.h"

#define RING_SIZE_MAX (1ULL << 30)
#define STACK_COPY_SIZE_MAX 65528
#define BRANCH_LEVELS (PERFRING_BRANCH_USER | PERFRING_BRANCH_KERNEL | PERFRING_BRANCH_HV)
#define MAX_RATE_FILE "/proc/sys/kernel/perf_event_max_sample_rate"

enum {
	KEEP_DUMPS = 384,
	OFF_CPU,
	SAMPLE_CPU,
	SCHED,
	SWITCH_EVENTS,
	USER_REGS,
	WRITER
};

static const char short_flags[] = COMMON_SHORT_FLAGS SAMPLING_SHORT_FLAGS "bdG:I::j:k:No:qWz::";

static const struct option long_flags[] = {
	COMMON_LONG_FLAGS,
	SAMPLING_LONG_FLAGS,
	{ "branch-any", no_argument, NULL, 'b' },
	{ "branch-filter", required_argument, NULL, 'j' },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "checkpoint", required_argument, NULL, RECORD_CHECKPOINT },
	{ "clockid", required_argument, NULL, 'k' },
	{ "compression-level", optional_argument, NULL, 'z' },
	{ "data", no_argument, NULL, 'd' },
	{ "intr-regs", optional_argument, NULL, 'I' },
	{ "keep-dumps", no_argument, NULL, KEEP_DUMPS },
	{ "max-size", required_argument, NULL, RECORD_MAX_SIZE },
	/* perf's --no-buildid is another flag, and must not pass as short for this one. */
	{ "no-buildid", no_argument, NULL, 'B' },
	{ "no-buildid-cache", no_argument, NULL, 'N' },
	{ "off-cpu", no_argument, NULL, OFF_CPU },
	{ "output", required_argument, NULL, 'o' },
	{ "overwrite", no_argument, NULL, RECORD_OVERWRITE },
	{ "quiet", no_argument, NULL, 'q' },
	{ "reserve", required_argument, NULL, RECORD_RESERVE },
	{ "sample-cpu", no_argument, NULL, SAMPLE_CPU },
	{ "sched", no_argument, NULL, SCHED },
	{ "switch-events", no_argument, NULL, SWITCH_EVENTS },
	{ "switch-max-files", required_argument, NULL, RECORD_SWITCH_MAX_FILES },
	{ "switch-output", optional_argument, NULL, RECORD_SWITCH_OUTPUT },
	{ "symfs", required_argument, NULL, SYMBOL_SYMFS },
	{ "tail-synthesize", no_argument, NULL, 'N' },
	{ "timestamp-filename", no_argument, NULL, RECORD_SWITCH_OUTPUT },
	{ "user-regs", optional_argument, NULL, USER_REGS },
	{ "weight", no_argument, NULL, 'W' },
	{ "window", required_argument, NULL, RECORD_WINDOW },
	{ "writer", required_argument, NULL, WRITER },
	{ 0 },
};

static const struct {
	const char *name;
	uint64_t bit;
} branch_kinds[] = {
	{ "u", PERFRING_BRANCH_USER },
	{ "k", PERFRING_BRANCH_KERNEL },
	{ "hv", PERFRING_BRANCH_HV },
	{ "any", PERFRING_BRANCH_ANY },
	{ "any_call", PERFRING_BRANCH_ANY_CALL },
	{ "any_ret", PERFRING_BRANCH_ANY_RETURN },
	{ "ind_call", PERFRING_BRANCH_IND_CALL },
	{ "abort_tx", PERFRING_BRANCH_ABORT_TX },
	{ "in_tx", PERFRING_BRANCH_IN_TX },
	{ "no_tx", PERFRING_BRANCH_NO_TX },
	{ "cond", PERFRING_BRANCH_COND },
	{ "stack", PERFRING_BRANCH_CALL_STACK },
	{ "ind_jmp", PERFRING_BRANCH_IND_JUMP },
	{ "call", PERFRING_BRANCH_CALL },
	{ "no_flags", PERFRING_BRANCH_NO_FLAGS },
	{ "no_cycles", PERFRING_BRANCH_NO_CYCLES },
	{ "save_type", PERFRING_BRANCH_TYPE_SAVE },
	{ "hw_index", PERFRING_BRANCH_HW_INDEX },
	{ "priv", PERFRING_BRANCH_PRIV_SAVE },
	{ "counter", PERFRING_BRANCH_COUNTERS },
};

static const struct {
	const char *name, *short_name;
	enum perfring_clock clock;
} clocks[] = {
	{ "monotonic", "mono", PERFRING_CLOCK_MONOTONIC },
	{ "monotonic_raw", "raw", PERFRING_CLOCK_MONOTONIC_RAW },
	{ "boottime", "boot", PERFRING_CLOCK_BOOTTIME },
	{ "realtime", "real", PERFRING_CLOCK_REALTIME },
	{ "tai", "tai", PERFRING_CLOCK_TAI },
};

/* Walks a list with commas. Items come in lower case; one that is too long comes empty. */
struct items {
	const char *rest;
	char item[32];
};

static bool next_item(struct items *items)
{
	size_t length;

	if (!items->rest)
		return false;
	length = strcspn(items->rest, ",");
	memset(items->item, 0, sizeof(items->item));
	for (size_t i = 0; i < length && length < sizeof(items->item); i++)
		items->item[i] = (char)tolower((unsigned char)items->rest[i]);
	items->rest = items->rest[length] ? items->rest + length + 1 : NULL;
	return true;
}

static void add_events(char **events, const char *more)
{
	char *joined;

	if (asprintf(&joined, "%s%s%s", *events ? *events : "", *events ? "," : "", more) < 0)
		die("out of memory");
	free(*events);
	*events = joined;
}

static uint32_t count_events(const char *events)
{
	return PERFRING_CONFIG_TRACEPOINTS && events ? perfring_events_count(events) : 0;
}

/* As in perf, it serves each event of the last -e, and several must all hold. */
static void add_filter(const struct arguments *arguments, struct record_request *request)
{
	const uint32_t count = count_events(request->events);

	if (!PERFRING_CONFIG_TRACEPOINTS)
		die("--filter needs a build with CONFIG_PERFRING_TRACEPOINTS");
	if (!request->events)
		usage_error(arguments, "--filter comes after the -e that names its tracepoints");
	request->filters = allocated(realloc(request->filters, (count + 1) * sizeof(char *)));
	while (request->options.recorder.filter_count < count)
		request->filters[request->options.recorder.filter_count++] = NULL;
	for (uint32_t i = request->last_events; i < count; i++) {
		char *earlier = request->filters[i];

		if (!earlier)
			request->filters[i] = allocated(strdup(arguments->value));
		else if (asprintf(&request->filters[i], "(%s) && (%s)", earlier, arguments->value) <
			 0)
			die("out of memory");
		free(earlier);
	}
}

/* A task leaves its CPU in the kernel, so this never fires if only user mode is permitted. */
static void sample_switches(struct record_request *request)
{
	if (!request->events)
		add_events(&request->events, "cpu-clock");
	add_events(&request->events, "context-switches/period=1/");
	request->options.recorder.switch_events = true;
}

/*
 * A wait lies in the C library, which hides its caller from frame pointers. But whole CPUs switch
 * too often for a stack copy each time, and a flight recorder should cost nothing while it waits.
 */
static bool unwinds_waits(const struct record_request *request)
{
	const struct perfring_recorder_options *options = &request->options.recorder;

	return PERFRING_CONFIG_UNWINDER && PERFRING_CONFIG_STACK_DUMPS &&
	       PERFRING_TARGET_DUMP_REGISTERS != 0 && request->off_cpu &&
	       request->options.keep != PERFRING_KEEP_FLIGHT && !options->system_wide &&
	       !options->cgroup && (options->command || options->pids || options->tids);
}

static void add_ids(const struct arguments *arguments, int **ids, uint32_t *count)
{
	for (struct items items = { .rest = arguments->value }; next_item(&items);) {
		uint64_t id;

		if (!parse_number(items.item, INT32_MAX, &id))
			bad_value(arguments, "ids such as 1234 or 1234,1240");
		*ids = allocated(realloc(*ids, (*count + 1) * sizeof(**ids)));
		(*ids)[(*count)++] = (int)id;
	}
}

static uint32_t highest_frequency(void)
{
	FILE *file = fopen(MAX_RATE_FILE, "re");
	char text[24];
	uint64_t rate;

	if (!file || !fgets(text, sizeof(text), file))
		die("cannot read " MAX_RATE_FILE ": %s", strerror(errno));
	fclose(file);
	text[strcspn(text, "\n")] = '\0';
	if (!parse_number(text, INT32_MAX, &rate))
		die(MAX_RATE_FILE " holds no rate");
	return (uint32_t)rate;
}

static uint32_t frequency_value(const struct arguments *arguments)
{
	return strcmp(arguments->value, "max") ? (uint32_t)number_value(arguments, INT32_MAX)
					       : highest_frequency();
}

static void set_call_graph(const struct arguments *arguments,
			   struct perfring_recorder_options *options)
{
	static const char *const names[] = {
		[PERFRING_CALL_GRAPH_FP] = "fp",
		[PERFRING_CALL_GRAPH_DWARF] = "dwarf",
		[PERFRING_CALL_GRAPH_UNWIND] = "unwind",
	};
	struct items items = { .rest = arguments->value };
	enum perfring_call_graph kind = PERFRING_CALL_GRAPH_UNWIND;
	uint64_t size = 0;

	next_item(&items);
	while (kind && strcmp(names[kind], items.item) != 0)
		kind--;
	if (!kind || (items.rest && (kind == PERFRING_CALL_GRAPH_FP ||
				     !parse_number(items.rest, STACK_COPY_SIZE_MAX, &size))))
		bad_value(arguments, "fp, dwarf[,BYTES] or unwind[,BYTES], with up to 65528");
	options->call_graph = kind;
	options->stack_dump_size = (uint32_t)size;
}

static uint64_t branches_value(const struct arguments *arguments)
{
	uint64_t branches = 0;

	for (struct items items = { .rest = arguments->value }; next_item(&items);) {
		size_t kind = 0;

		while (strcmp(branch_kinds[kind].name, items.item) != 0)
			if (++kind == PERFRING_ARRAY_SIZE(branch_kinds))
				bad_value(arguments, "kinds of branch, such as any_call,u");
		branches |= branch_kinds[kind].bit;
	}
	return branches & ~(BRANCH_LEVELS | PERFRING_BRANCH_COUNTERS)
		       ? branches
		       : branches | PERFRING_BRANCH_ANY;
}

static _Noreturn void list_registers(uint64_t mask)
{
	for (unsigned int number = 0; number < 64; number++) {
		const char *name = perfring_register_name(PERFRING_TARGET_ARCH, number);

		if (name && mask >> number & 1)
			printf("%s%s", name, mask >> number > 1 ? " " : "");
	}
	print_and_exit("\n");
}

static uint64_t registers_value(const struct arguments *arguments)
{
	const uint64_t all = perfring_arch_register_mask(PERFRING_TARGET_ARCH);
	uint64_t chosen = 0;

	if (!all)
		die("%s needs a register table, and this build has none for its CPU",
		    arguments->flag);
	if (!arguments->value)
		return all;
	if (!strcmp(arguments->value, "?"))
		list_registers(all);
	for (struct items items = { .rest = arguments->value }; next_item(&items);) {
		const int number = perfring_register_number(PERFRING_TARGET_ARCH, items.item);

		if (number < 0)
			bad_value(arguments, "the registers that --user-regs='?' lists");
		chosen |= 1ULL << number;
	}
	return chosen;
}

static enum perfring_clock clock_value(const struct arguments *arguments)
{
	static const char prefix[] = "CLOCK_";
	const char *name = arguments->value;

	if (!strncasecmp(name, prefix, strlen(prefix)))
		name += strlen(prefix);
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(clocks); i++) {
		char number[12];

		snprintf(number, sizeof(number), "%d", (int)clocks[i].clock - 1);
		if (!strcasecmp(name, clocks[i].name) || !strcasecmp(name, clocks[i].short_name) ||
		    !strcmp(arguments->value, number))
			return clocks[i].clock;
	}
	bad_value(arguments, "monotonic, monotonic_raw, boottime, realtime or tai, or its number");
}

static size_t ring_size_value(const struct arguments *arguments)
{
	uint64_t bytes;

	if (!parse_size(arguments->value, (uint64_t)sysconf(_SC_PAGESIZE), RING_SIZE_MAX, &bytes))
		bad_value(arguments, "a number of pages, or a size such as 512K, up to 1G");
	return (size_t)bytes;
}

static enum perfring_write_method writer_value(const struct arguments *arguments)
{
	if (!strcmp(arguments->value, "uring"))
		return PERFRING_WRITE_URING;
	if (!strcmp(arguments->value, "write"))
		return PERFRING_WRITE_PLAIN;
	bad_value(arguments, "uring or write");
}

static const char *output_value(const struct arguments *arguments)
{
	const char *path = arguments->value;

	if (!path[0])
		bad_value(arguments, "a file's name, or -");
	return !strcmp(path, "-") || !strcmp(path, "/dev/stdout") ? NULL : path;
}

void record_take_flag(const struct arguments *arguments, int flag, struct record_request *request)
{
	struct perfring_recorder_options *options = &request->options.recorder;

	switch (flag) {
	case 'p':
		add_ids(arguments, &request->pids, &options->pid_count);
		break;
	case 't':
		add_ids(arguments, &request->tids, &options->tid_count);
		break;
	case 'C':
		options->cpus = arguments->value;
		break;
	case 'a':
		options->system_wide = true;
		break;
	case 'G':
		if (!arguments->value[0] || strchr(arguments->value, ',') || options->cgroup)
			bad_value(arguments, "one cgroup, which serves all events");
		options->cgroup = arguments->value;
		break;
	case SWITCH_EVENTS:
		options->switch_events = true;
		break;
	case OFF_CPU:
		request->off_cpu = request->options.stacks = true;
		break;
	case SCHED:
		request->options.sched = true;
		break;
	case RECORD_DURATION:
		options->duration_ms = milliseconds_value(arguments);
		break;
	case 'e':
		if (!arguments->value[0])
			bad_value(arguments, "an event's name");
		request->last_events = count_events(request->events);
		add_events(&request->events, arguments->value);
		break;
	case RECORD_FILTER:
		add_filter(arguments, request);
		break;
	case 'F':
		options->frequency = frequency_value(arguments);
		break;
	case 'c':
		options->period = number_value(arguments, INT64_MAX);
		break;
	case 'g':
		request->options.stacks = true;
		break;
	case KEEP_DUMPS:
		options->keep_dumps = true;
		break;
	case RECORD_CALL_GRAPH:
		set_call_graph(arguments, options);
		break;
	case 'b':
		options->branches |= PERFRING_BRANCH_ANY;
		break;
	case 'j':
		options->branches |= branches_value(arguments);
		break;
	case 'd':
		options->sample_fields |= PERFRING_SAMPLE_ADDR | PERFRING_SAMPLE_DATA_SRC;
		break;
	case 'W':
		options->sample_fields |= PERFRING_SAMPLE_WEIGHT;
		break;
	case SAMPLE_CPU:
		options->sample_fields |= PERFRING_SAMPLE_CPU;
		break;
	case USER_REGS:
		options->user_registers = registers_value(arguments);
		break;
	case 'I':
		options->intr_registers = registers_value(arguments);
		break;
	case 'k':
		options->clock = clock_value(arguments);
		break;
	case 'o':
		options->path = output_value(arguments);
		break;
	case 'm':
		options->ring_size = ring_size_value(arguments);
		break;
	case WRITER:
		options->write_method = writer_value(arguments);
		break;
	case 'q':
		request->quiet = true;
		break;
	case 'N':
		break;
	default:
		if (!record_take_output_flag(arguments, flag, request))
			usage_error(arguments, "unknown flag '%s'", arguments->flag);
	}
}

bool record_end_flags(const struct arguments *arguments, struct record_request *request)
{
	struct perfring_recorder_options *options = &request->options.recorder;

	if (request->off_cpu && !request->options.sched)
		sample_switches(request);
	options->events = request->events;
	options->filters = (const char *const *)request->filters;
	options->pids = request->pids;
	options->tids = request->tids;

	if (other_words(arguments)[0])
		options->command = other_words(arguments);
	if (!options->call_graph && unwinds_waits(request))
		options->call_graph = PERFRING_CALL_GRAPH_UNWIND;
	options->call_graph = perfring_profiler_call_graph(&request->options);
	if (options->frequency && options->period)
		usage_error(arguments, "give -F or -c, not both");
	if (options->system_wide && (options->pids || options->tids))
		usage_error(arguments, "-a cannot go with -p or -t");
	return options->command || options->pids || options->tids || options->cpus ||
	       options->system_wide || options->cgroup;
}

void record_parse_flags(struct arguments *arguments, struct record_request *request,
			struct symbols *symbols)
{
	int flag;

	request->options.recorder.path = "perf.data";
	while ((flag = next_flag(arguments, short_flags, long_flags)) != -1)
		if (!PERFRING_CONFIG_UNWINDER || flag != SYMBOL_SYMFS ||
		    !symbols_take_flag(symbols, arguments, flag))
			record_take_flag(arguments, flag, request);
	if (!record_end_flags(arguments, request))
		usage_error(arguments, "nothing to record: give a command, -p, -t, -C, -G or -a");
	if (request->options.recorder.call_graph != PERFRING_CALL_GRAPH_UNWIND &&
	    (request->options.recorder.keep_dumps || symbols->root_count))
		usage_error(arguments, "--keep-dumps and --symfs go with --call-graph unwind");
}
