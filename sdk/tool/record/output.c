/* SPDX-License-Identifier: MIT */
/* How record keeps its output: limits, compression, rotation and the flight recorder. */
#include <perfring/compressor.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "record/record.h"

#define FILES_MAX 65536

/* The series has room for this many times the tasks that the machine runs at the start. */
#define TASKS_HEADROOM 4U
#define TASKS_MIN 2048U
#define MAPS_A_TASK 32U

/* Enough for some hundred short processes a second. */
#define HISTORY_A_SECOND (512UL << 10)
#define HISTORY_MIN (2UL << 20)
#define HISTORY_MAX (64UL << 20)

#define BURST_RING_MIN (512UL << 10)
#define BURST_RING_MAX (2UL << 20)

static bool is_off(const struct arguments *arguments)
{
	return !strcmp(arguments->value, "off");
}

static uint64_t size_value(const struct arguments *arguments, const char *expected)
{
	uint64_t bytes;

	if (!parse_size(arguments->value, 1, INT64_MAX, &bytes))
		bad_value(arguments, expected);
	return bytes;
}

/* As in perf, "1m" is a minute and "1M" a size. Returns 0 for no time. */
static uint32_t time_in(const char *text)
{
	static const char units[] = "smhd";
	static const double unit_ms[] = { 1e3, 60e3, 3600e3, 86400e3 };
	char *end;
	const double count = strtod(text, &end);
	const char *unit = end[0] && !end[1] ? strchr(units, *end) : NULL;
	const double ms = unit ? count * unit_ms[unit - units] : 0;

	return ms >= 1 && ms < UINT32_MAX ? (uint32_t)ms : 0;
}

static void take_switch(const struct arguments *arguments, struct record_request *request)
{
	static const char expected[] =
		"signal, a size such as 10M, or a time such as 30s, up to 49d";
	const char *value = arguments->value;

	request->rotates = true;
	if (!value || !strcmp(value, "signal"))
		return;
	if (time_in(value))
		request->series.interval_ms = time_in(value);
	else if (value[0] && strchr("BKMGk", value[strlen(value) - 1]))
		request->series.size = size_value(arguments, expected);
	else
		bad_value(arguments, expected);
}

bool record_take_output_flag(const struct arguments *arguments, int flag,
			     struct record_request *request)
{
	struct perfring_recorder_options *options = &request->options;

	switch (flag) {
	case 'z':
		request->compression_level =
			arguments->value
				? (int)number_value(arguments, PERFRING_COMPRESSOR_LEVEL_MAX)
				: 1;
		break;
	case RECORD_CHECKPOINT:
		options->checkpoint_interval_ms =
			is_off(arguments) ? PERFRING_NO_CHECKPOINTS : milliseconds_value(arguments);
		break;
	case RECORD_MAX_SIZE:
		options->max_size = size_value(arguments, "a size such as 10M");
		break;
	case RECORD_RESERVE:
		options->storage_reserve =
			is_off(arguments) ? PERFRING_NO_RESERVE
					  : size_value(arguments, "a size such as 10M, or off");
		break;
	case RECORD_SWITCH_OUTPUT:
		take_switch(arguments, request);
		break;
	case RECORD_SWITCH_MAX_FILES:
		request->series.max_files = (uint32_t)number_value(arguments, FILES_MAX);
		break;
	case RECORD_WINDOW:
		request->series.window_ms = milliseconds_value(arguments);
		request->overwrites = true;
		break;
	case RECORD_OVERWRITE:
		request->overwrites = true;
		break;
	default:
		return false;
	}
	return true;
}

static struct perfring_compressor *make_compressor(int level)
{
	static struct perfring_compressor compressor;
	size_t size;

	if (!PERFRING_CONFIG_COMPRESSOR)
		die("-z needs a build with CONFIG_PERFRING_COMPRESSOR");
	size = perfring_compressor_memory(level);
	if (perfring_compressor_init(&compressor, level, record_reserve(size), size))
		die("libzstd cannot compress at level %d", level);
	return &compressor;
}

static size_t series_size(const struct perfring_series_options *options)
{
	struct sysinfo machine = { 0 };
	size_t tasks;

	sysinfo(&machine);
	tasks = MAX(TASKS_HEADROOM * machine.procs, TASKS_MIN);
	return PERFRING_SERIES_MEMORY(tasks, MAPS_A_TASK * tasks, tasks) + options->history_size +
	       16UL * options->max_files + 512UL * perfring_cpu_count();
}

static struct perfring_series *make_series(struct record_request *request)
{
	static struct perfring_series series;
	struct perfring_series_options *options = &request->series;
	size_t size;

	if (request->overwrites && !PERFRING_CONFIG_FLIGHT)
		die("--overwrite needs a build with CONFIG_PERFRING_FLIGHT");
	if (!PERFRING_CONFIG_SERIES)
		die("--switch-output needs a build with CONFIG_PERFRING_SERIES");
	if (request->overwrites)
		options->history_size = (size_t)MIN(
			MAX(options->window_ms / 1000 * (uint64_t)HISTORY_A_SECOND, HISTORY_MIN),
			HISTORY_MAX);
	options->dump_at_finish = true;
	options->on_file = request->quiet ? NULL : record_print_file;
	size = series_size(options);
	if (PERFRING_CONFIG_FLIGHT && request->overwrites
		    ? perfring_flight_init(&series, options, record_reserve(size), size)
		    : perfring_rotation_init(&series, options, record_reserve(size), size))
		die("out of memory");
	return &series;
}

/*
 * An event with a period may fill files faster than storage syncs them, or copy stacks faster than
 * they are unwound, and the rings hold the backlog. Returns the most that this process may surely
 * lock, or 0 for the default.
 */
static size_t burst_ring_size(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	for (size_t size = BURST_RING_MAX; size >= BURST_RING_MIN; size /= 2)
		if ((uint64_t)size / 2 * 3 * perfring_cpu_count() <= limit.rlim_cur)
			return size;
	return 0;
}

void record_prepare_output(const struct arguments *arguments, struct record_request *request)
{
	if (request->series.max_files && !request->rotates && !request->overwrites)
		usage_error(arguments, "--switch-max-files needs --switch-output or --overwrite");
	if (request->series.size && request->overwrites)
		usage_error(arguments, "--overwrite writes nothing that could reach a size");
	if (!request->options.ring_size &&
	    ((request->series.size && request->options.period) ||
	     (request->off_cpu && request->options.call_graph == PERFRING_CALL_GRAPH_UNWIND)))
		request->options.ring_size = burst_ring_size();
	if (request->compression_level)
		request->options.compressor = make_compressor(request->compression_level);
	if (request->rotates || request->overwrites)
		request->options.series = make_series(request);
}
