/* SPDX-License-Identifier: MIT */
/* What stock perf can judge is in tests/interop/event_syntax_test.sh. This is the rest. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "linux/events/syntax.h"
#include "support/rounds.h"
#include "support/test.h"

static const char *const sysfs[][2] = {
	{ "big/type", "8" },
	{ "big/cpus", "2-3,6" },
	{ "big/format/event", "config:0-7,32-35" },
	{ "big/format/edge", "config:18" },
	{ "big/format/third", "config3:0-63" },
	{ "big/format/fourth", "config4:63,1" },
	{ "big/format/odd", "config:60-64" },
	{ "big/events/retired", "event=0x08" },
	{ "big/events/cpu-cycles", "event=0x11" },
	{ "big/events/open", "event=1,third=?" },
	{ "little/type", "9" },
	{ "little/format/event", "config:0-15" },
	{ "little/events/retired", "event=0x08" },
	{ "power/type", "10" },
	{ "power/cpumask", "0" },
	{ "power/format/event", "config:0-7" },
	{ "power/events/energy", "event=0x02" },
	{ "power/events/energy.unit", "Joules" },
	{ "power/events/energy.scale", "2.3283064365386962890625e-10" },
	{ "power/events/plain", "event=0x03" },
	{ "power/events/plain.scale", "0.25" },
	{ "power/events/broken", "event=0x04" },
	{ "power/events/broken.scale", "1,5" },
	{ "asleep/type", "11" },
	{ "asleep/cpus", "" },
	{ "tracepoint/type", "2" },
};

static uint64_t memory[PERFRING_EVENTS_MAX * 1024 / 8];
static struct perfring_event_list list;
static struct perfring_diagnosis diagnosis;

static void put(const char *name, const char *line)
{
	char *path = strdup(test_path(name));
	FILE *file;

	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	file = fopen(path, "w");
	ck_assert_ptr_nonnull(file);
	fprintf(file, "%s\n", line);
	fclose(file);
	free(path);
}

static int parse_within(const char *text, size_t size)
{
	static bool built;
	struct perfring_arena arena = perfring_arena_over(memory, size);

	for (size_t i = 0; !built && i < PERFRING_ARRAY_SIZE(sysfs); i++)
		put(sysfs[i][0], sysfs[i][1]);
	built = true;
	diagnosis = (struct perfring_diagnosis){ 0 };
	return perfring_events_parse(&list, text, test_dir(), &arena, &diagnosis);
}

static const struct perfring_event *parse(const char *text)
{
	ck_assert_msg(!parse_within(text, sizeof(memory)), "%s: %s", text, diagnosis.text);
	return list.events;
}

static void assert_fails(const char *text, int error, const char *message)
{
	ck_assert_msg(parse_within(text, sizeof(memory)) == error, "%s: %s", text, diagnosis.text);
	ck_assert_msg(strstr(diagnosis.text, message), "%s: %s", text, diagnosis.text);
	ck_assert_int_eq(diagnosis.bad_request, error == -EINVAL);
}

START_TEST(a_plain_name_sets_nothing_else)
{
	const struct perfring_attr expected = { .type = 1, .config = 2 };
	const struct perfring_event *event;

	memset(memory, 0xff, sizeof(memory));
	event = parse("faults");
	ck_assert_mem_eq(&event->attr, &expected, sizeof(expected));
	ck_assert_str_eq(event->name, "faults");
	ck_assert(!event->unit && !event->cpu_count && !event->group_size && !list.most_precise);
	event = parse("cycles:upp");
	ck_assert(!event->attr.exclude_guest && !event->attr.exclude_host);
}
END_TEST

START_TEST(groups_know_their_size_and_share_modifiers)
{
	const struct perfring_event *events =
		parse("cs, {cycles,big/event=1,edge/k, r8}:SD,faults:P");

	ck_assert_uint_eq(list.count, 5);
	ck_assert_str_eq(events[2].name, "big/event=1,edge/k");
	for (uint32_t i = 0; i < list.count; i++) {
		ck_assert_uint_eq(events[i].group_size, i == 1 ? 3 : 0);
		ck_assert_uint_eq(events[i].attr.pinned, i == 1);
		ck_assert_uint_eq(events[i].attr.exclude_user, i == 2);
		ck_assert_uint_eq(events[i].attr.sample_type,
				  i >= 1 && i <= 3 ? PERFRING_SAMPLE_READ : 0);
	}
	ck_assert_uint_eq(list.most_precise, 1 << 4);
	ck_assert_uint_eq(events[4].attr.precise_ip, 3);
}
END_TEST

START_TEST(terms_set_the_rate_and_the_name)
{
	const struct perfring_event *events =
		parse("cs/period=0x10,name='a,b:c'/u,energy/freq=9/,mem:0x10/8:w/period=5/,mem:16");

	ck_assert_str_eq(events[0].name, "a,b:c");
	ck_assert(!events[0].attr.freq && events[0].attr.exclude_kernel);
	ck_assert_uint_eq(events[0].attr.sample_period, 16);
	ck_assert(events[1].attr.freq);
	ck_assert_uint_eq(events[1].attr.sample_freq, 9);
	ck_assert_uint_eq(events[2].attr.sample_period, 5);
	ck_assert_uint_eq(events[3].attr.sample_period, 1);
}
END_TEST

START_TEST(fields_reach_every_config_word)
{
	const struct perfring_attr *attr =
		&parse("big/event=0xabc,third=0xffffffffffffffff,fourth=2/")->attr;

	ck_assert_uint_eq(attr->type, 8);
	ck_assert_uint_eq(attr->config, 0xa000000bc);
	ck_assert_uint_eq(attr->config3, UINT64_MAX);
	ck_assert_uint_eq(attr->config4, 1ULL << 63);
	ck_assert_uint_eq(parse("big/cycles/")->attr.config, 0x11);
	ck_assert_uint_eq(parse("big/event=1,retired/")->attr.config, 1);
	ck_assert_uint_eq(parse("big/open,third=6/")->attr.config3, 6);
}
END_TEST

START_TEST(sysfs_gives_unit_scale_and_cpus)
{
	const struct perfring_event *events =
		parse("power/energy/,plain,big/retired/,little/retired/");
	const uint16_t big[] = { 2, 3, 6 };

	ck_assert_str_eq(events[0].unit, "Joules");
	ck_assert(events[0].scale == 0x1p-32);
	ck_assert(events[0].cpu_count == 1 && events[0].cpus[0] == 0);
	ck_assert(events[1].attr.type == 10 && events[1].scale == 0.25 && !events[1].unit);
	ck_assert_uint_eq(events[2].cpu_count, 3);
	ck_assert(!memcmp(events[2].cpus, big, sizeof(big)));
	ck_assert_uint_eq(events[3].cpu_count, 0);
}
END_TEST

START_TEST(errors_quote_what_is_wrong)
{
	static const char *const cases[][2] = {
		{ "", "name is missing" },
		{ "cs,", "name is missing" },
		{ "{}", "name is missing" },
		{ "cs,cylces:u", "unknown event 'cylces'" },
		{ "iTLB-stores", "unknown event 'iTLB-stores'" },
		{ "LLC-loads-loads", "unknown event" },
		{ "LLC-", "unknown event" },
		{ "r10000000000000000", "unknown event" },
		{ "energy.scale", "unknown event" },
		{ "huge/event=1/", "unknown event or PMU 'huge'" },
		{ "little/umask=1/", "unknown term 'umask'; little has event" },
		{ "cs/event=1/", "unknown term 'event'" },
		{ "big/event=0x1000/", "0x1000 is too wide for event, which has 12 bits" },
		{ "big/event=-1/", "not '-1'" },
		{ "big/event=/", "not ''" },
		{ "big/event=1", "closing slash" },
		{ "big/open/", "'third' needs a value" },
		{ "big/retired,cycles/", "two events" },
		{ "retired", "name the PMU" },
		{ "cs/period=0/", "period cannot be 0" },
		{ "cs/name='a/", "closing quote" },
		{ "{cs,faults", "unbalanced braces in '{cs,faults'" },
		{ "cs}", "unbalanced braces" },
		{ "{cs,{faults}}", "a group inside a group" },
		{ "cs faults", "a comma is missing" },
		{ "cs:ux", "unknown modifier 'x'" },
		{ "{cs}:z", "unknown modifier 'z'" },
		{ "{cycles:pp}:pp", "ppp is the most" },
		{ "{cs,faults:D}", "leader" },
		{ "tracepoint/config=1/", "write SYSTEM:NAME" },
		{ "mem:main", "address" },
		{ "mem:16/0", "length" },
		{ "mem:16:wx", "x cannot go with" },
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(cases); i++)
		assert_fails(cases[i][0], -EINVAL, cases[i][1]);
}
END_TEST

START_TEST(a_useless_sysfs_is_not_the_users_fault)
{
	assert_fails("big/odd=1/", -EBADMSG, "big/format/odd");
	assert_fails("broken", -EBADMSG, "power/events/broken");
	assert_fails("asleep/config=1/", -ENODEV, "lists no CPU");
}
END_TEST

START_TEST(the_limit_is_64_events)
{
	char text[512];
	char *end = stpcpy(text, "cs");

	for (uint32_t i = 1; i < PERFRING_EVENTS_MAX; i++)
		end = stpcpy(end, ",cs:P");
	parse(text);
	ck_assert_uint_eq(list.count, PERFRING_EVENTS_MAX);
	ck_assert_uint_eq(list.most_precise, UINT64_MAX - 1);
	stpcpy(end, ",cs");
	assert_fails(text, -EINVAL, "too many events");
}
END_TEST

START_TEST(the_longest_name_fits_the_promised_memory)
{
	const size_t promised = 768 + sizeof(struct perfring_event) + 8;
	char text[512];
	size_t size = 0;

	snprintf(text, sizeof(text), "power/energy,name=%0400d/", 0);
	while (parse_within(text, size) == -ENOMEM) {
		ck_assert_str_eq(diagnosis.text, "");
		size += 8;
	}
	ck_assert_uint_le(size, promised);
	ck_assert_uint_eq(strlen(list.events->name), 400);
	snprintf(text, sizeof(text), "power/energy,name=%0401d/", 0);
	assert_fails(text, -EINVAL, "over 400 bytes");
}
END_TEST

START_TEST(any_text_gives_events_or_a_diagnosis)
{
	static const char *const pieces[] = {
		"cs", "big", "energy", "mem:", "LLC", "-", "miss", "r",	    "0x", "1", "/", "/",
		",",  ",",   "{",      "}",    ":",   "=", "name", "event", "'",  " ", "u",
	};

	for (int round = 0; round < test_rounds(20000); round++) {
		char text[128] = "", *end = text, *exact;
		int error;

		for (uint64_t left = test_random_below(10); left; left--)
			end = stpcpy(end, pieces[test_random_below(PERFRING_ARRAY_SIZE(pieces))]);
		/* So that a sanitizer sees a read past the end. */
		exact = strdup(text);
		error = parse_within(exact, sizeof(memory));
		free(exact);
		if (error ? !diagnosis.text[0] : !list.count || diagnosis.text[0])
			ck_abort_msg("'%s' gave %d and '%s'", text, error, diagnosis.text);
	}
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("event syntax", a_plain_name_sets_nothing_else,
			groups_know_their_size_and_share_modifiers, terms_set_the_rate_and_the_name,
			fields_reach_every_config_word, sysfs_gives_unit_scale_and_cpus,
			errors_quote_what_is_wrong, a_useless_sysfs_is_not_the_users_fault,
			the_limit_is_64_events, the_longest_name_fits_the_promised_memory,
			any_text_gives_events_or_a_diagnosis);
}
