/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include "report/report.h"

#define DIGITS "0123456789"
#define NS_PER_SECOND 1000000000U
#define DEFAULT_TREE_LIMIT 0.5

const char report_help[] =
	"Usage: perfring report [FLAG...]\n"
	"\n"
	"Says where the time went, in a recording of perf, simpleperf or pmcstat.\n"
	"\n"
	"Examples:\n"
	"  perfring report -i board.data --symfs rootfs-debug\n"
	"  perfring report --sort symbol,srcline --percent-limit 1\n"
	"  perfring report --children -g\n"
	"  perfring report --off-cpu -g\n"
	"\n"
	"Input:\n" INPUT_HELP SYMBOL_HELP "\n"
	"Rows:\n"
	"      --off-cpu               time spent waiting or preempted, by thread and\n"
	"                              function; from record --off-cpu\n"
	"  -s, --sort KEY,...          comm, pid, tid, dso, symbol, srcline, cpu;\n"
	"                              default: comm,dso,symbol\n"
	"      --children              count a function's callees with it\n"
	"      --no-children           self time alone; the default\n"
	"  -g, --call-graph [ORDER][,PERCENT]\n"
	"                              a tree under each row: caller or callee first, or\n"
	"                              none. Default: caller with --children; 0.5\n"
	"      --percent-limit PERCENT hide lighter rows\n"
	"      --json                  one JSON object\n"
	"  -n, --show-nr-samples, --stdio\n"
	"                              as always\n"
	"\n"
	"Filters:\n"
	"      --event NAME            may be repeated\n"
	"  -c, --comms NAME,...        commands\n"
	"      --pid PID,...           processes\n"
	"      --tid TID,...           threads\n"
	"  -C, --cpu CPUS              such as 0,2-3\n"
	"      --time START,STOP       seconds, as script prints them; either may be empty\n"
	"  -h, --help\n";

const struct sort_key_names sort_key_names[SORT_KEYS] = {
	[SORT_COMM] = { "comm", "Command" },	[SORT_DSO] = { "dso", "Image" },
	[SORT_SYMBOL] = { "symbol", "Symbol" }, [SORT_SRCLINE] = { "srcline", "Line" },
	[SORT_PID] = { "pid", "Pid" },		[SORT_TID] = { "tid", "Tid" },
	[SORT_CPU] = { "cpu", "CPU" },
};

enum {
	CHILDREN = SYMBOL_FLAGS_END,
	NO_CHILDREN,
	PERCENT_LIMIT,
	JSON,
	OFF_CPU,
	STDIO,
	EVENT,
	PID,
	TID,
	TIME
};

static const char short_flags[] =
	COMMON_SHORT_FLAGS INPUT_SHORT_FLAGS SYMBOL_SHORT_FLAGS "C:c:g::ns:";

static const struct option long_flags[] = {
	COMMON_LONG_FLAGS,
	INPUT_LONG_FLAGS,
	SYMBOL_LONG_FLAGS,
	{ "sort", required_argument, NULL, 's' },
	{ "children", no_argument, NULL, CHILDREN },
	{ "no-children", no_argument, NULL, NO_CHILDREN },
	{ "call-graph", optional_argument, NULL, 'g' },
	{ "percent-limit", required_argument, NULL, PERCENT_LIMIT },
	{ "json", no_argument, NULL, JSON },
	{ "off-cpu", no_argument, NULL, OFF_CPU },
	{ "show-nr-samples", no_argument, NULL, 'n' },
	{ "stdio", no_argument, NULL, STDIO },
	{ "event", required_argument, NULL, EVENT },
	{ "comms", required_argument, NULL, 'c' },
	{ "pid", required_argument, NULL, PID },
	{ "tid", required_argument, NULL, TID },
	{ "cpu", required_argument, NULL, 'C' },
	{ "time", required_argument, NULL, TIME },
	{ 0 },
};

/* Takes the next item off a list with commas. Returns NULL at its end. */
static const char *take_item(const char **rest)
{
	const char *start = *rest, *end;

	if (!start)
		return NULL;
	end = strchrnul(start, ',');
	*rest = *end ? end + 1 : NULL;
	return report_formatted_name("%.*s", (int)(end - start), start);
}

static void take_keys(struct report_flags *flags, const struct arguments *arguments,
		      const char *list)
{
	flags->key_count = 0;
	memset(flags->sorts_by, 0, sizeof(flags->sorts_by));
	for (const char *item; (item = take_item(&list));) {
		enum sort_key key = strcmp(item, "sym") ? 0 : SORT_SYMBOL;

		while (strcmp(item, "sym") != 0 && strcmp(item, sort_key_names[key].flag) != 0)
			if (++key == SORT_KEYS)
				bad_value(arguments, "comm, pid, tid, dso, symbol, srcline or cpu");
		if (!flags->sorts_by[key])
			flags->keys[flags->key_count++] = key;
		flags->sorts_by[key] = true;
	}
}

/* Returns whether there are to be trees. */
static bool take_tree(struct report_flags *flags, struct arguments *arguments)
{
	const char *next_word = *other_words(arguments), *list;
	bool wanted = true;

	/* As in perf, the value may be a word of its own. */
	if (!arguments->value && next_word && next_word[0] != '-')
		arguments->value = arguments->words[optind++];
	list = arguments->value;
	for (const char *item; (item = take_item(&list));) {
		if (!strcmp(item, "caller"))
			flags->tree = TREE_CALLER_FIRST;
		else if (!strcmp(item, "callee"))
			flags->tree = TREE_CALLEE_FIRST;
		else if (!strcmp(item, "none"))
			wanted = false;
		else if (strcmp(item, "graph") != 0 && !parse_percent(item, &flags->tree_limit))
			bad_value(arguments, "caller, callee or none, and a least percentage");
	}
	return wanted;
}

static void add_name(struct name_list *list, const char *name)
{
	list->names = resized(list->names, list->count + 1, sizeof(*list->names));
	list->names[list->count++] = name;
}

static void add_range(struct range_list *list, struct range range)
{
	list->ranges = resized(list->ranges, list->count + 1, sizeof(range));
	list->ranges[list->count++] = range;
}

/* Takes at least one digit off the text, and at most ten, so that nothing overflows. */
static bool take_digits(const char **text, uint64_t *number)
{
	const size_t length = strspn(*text, DIGITS);

	*number = strtoull(*text, NULL, 10);
	*text += length;
	return length && length <= 10;
}

static void take_ranges(struct range_list *list, const struct arguments *arguments)
{
	const char *rest = arguments->value;

	for (const char *item; (item = take_item(&rest));) {
		struct range range;
		bool valid = take_digits(&item, &range.first);

		range.last = range.first;
		if (valid && *item == '-') {
			item++;
			valid = take_digits(&item, &range.last);
		}
		if (!valid || *item || range.last < range.first)
			bad_value(arguments, "numbers such as 0,2-3");
		add_range(list, range);
	}
}

/* Not through a double, which loses nanoseconds. An empty text leaves `*ns` as it is. */
static bool parse_seconds(const char *text, uint64_t *ns)
{
	if (!text || !*text)
		return text;
	if (!take_digits(&text, ns))
		return false;
	*ns *= NS_PER_SECOND;
	text += *text == '.';
	for (uint64_t step = NS_PER_SECOND / 10; step && *text >= '0' && *text <= '9'; step /= 10)
		*ns += step * (uint64_t)(*text++ - '0');
	return !*text;
}

static void take_time(struct range_list *list, const struct arguments *arguments)
{
	const char *rest = arguments->value;
	struct range range = { 0, UINT64_MAX };

	if (!parse_seconds(take_item(&rest), &range.first) ||
	    !parse_seconds(take_item(&rest), &range.last) || rest || range.last < range.first)
		bad_value(arguments, "START,STOP in seconds, the earlier first");
	add_range(list, range);
}

static void take_filter(struct report_flags *flags, const struct arguments *arguments, int flag)
{
	const char *list = arguments->value;

	if (flag == EVENT)
		add_name(&flags->events, arguments->value);
	else if (flag == 'c')
		while (list)
			add_name(&flags->commands, take_item(&list));
	else if (flag == PID)
		take_ranges(&flags->pids, arguments);
	else if (flag == TID)
		take_ranges(&flags->tids, arguments);
	else if (flag == 'C')
		take_ranges(&flags->cpus, arguments);
	else if (flag == TIME)
		take_time(&flags->times, arguments);
}

void report_take_flags(struct report *report, struct arguments *arguments)
{
	struct report_flags *flags = &report->flags;
	bool trees = false;
	int flag;

	flags->tree_limit = -1;
	take_keys(flags, arguments, "comm,dso,symbol");
	while ((flag = input_next_flag(&report->input, arguments, short_flags, long_flags)) != -1) {
		if (flag == 's')
			take_keys(flags, arguments, arguments->value);
		else if (flag == CHILDREN || flag == NO_CHILDREN)
			flags->children = flag == CHILDREN;
		else if (flag == 'g')
			trees = take_tree(flags, arguments);
		else if (flag == JSON)
			flags->json = true;
		else if (flag == OFF_CPU)
			flags->off_cpu = true;
		else if (flag == PERCENT_LIMIT &&
			 !parse_percent(arguments->value, &flags->percent_limit))
			bad_value(arguments, "a percentage from 0 to 100");
		else if (!symbols_take_flag(&report->symbols, arguments, flag))
			take_filter(flags, arguments, flag);
	}
	if (flags->off_cpu && (flags->events.count || flags->times.count > 1))
		usage_error(arguments, "--off-cpu takes no --event, and at most one --time");
	if (!trees)
		flags->tree = TREE_NONE;
	else if (!flags->tree)
		flags->tree = flags->children ? TREE_CALLER_FIRST : TREE_CALLEE_FIRST;
	if (flags->tree_limit < 0)
		flags->tree_limit =
			flags->percent_limit > 0 ? flags->percent_limit : DEFAULT_TREE_LIMIT;
	if (flags->sorts_by[SORT_SRCLINE] && !PERFRING_CONFIG_LINES)
		die("--sort srcline needs a build with CONFIG_PERFRING_LINES");
}
