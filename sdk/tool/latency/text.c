/* SPDX-License-Identifier: MIT */
/* The text around the stories: what is typical, the picture, and the tables. */
#include "common/text.h"

#include <inttypes.h>

#include "latency/latency.h"

#define ROWS_MAX 10U
#define COLUMNS 70U
#define NAME_WIDTH 16

static void put_count(uint64_t count)
{
	uint64_t unit = 1;

	while (count / unit >= 1000)
		unit *= 1000;
	text_unsigned(count / unit, 0);
	while (unit /= 1000)
		text_format(",%03u", (unsigned int)(count / unit % 1000));
}

static void put_ms(uint64_t ns, int width)
{
	text_format("%*.*f", width, decimals_for(ns), in_ms(ns));
}

static void put_group_name(const struct findings *findings,
			   const struct perfring_delay_group *group)
{
	const struct perfring_thread *thread = thread_of(findings, group->delays->timeline);

	text_name(thread->name, 0);
	if (group->delays->span) {
		text_put(": ");
		text_name(group->delays->name, 0);
	} else {
		text_format(" (%" PRIu32 "): delays", thread->tid);
	}
}

static void put_deadline(const struct perfring_delay_group *group)
{
	const uint64_t deadline = group->delays->span->deadline_ns;
	bool differs = false;

	for (uint32_t i = 1; i < group->count; i++)
		differs |= group->delays[i].span->deadline_ns != deadline;
	if (!deadline && !differs)
		return;
	text_put("; ");
	put_count(group->late);
	text_put(" over its deadline");
	if (!differs)
		text_format(" of %g ms", in_ms(deadline));
}

static void print_spans(struct findings *findings)
{
	const struct perfring_latency *latency = &findings->latency;
	uint32_t shown = 0;

	for (uint32_t i = 0; i < latency->group_count; i++) {
		const struct perfring_delay_group *group = &latency->groups[i];
		const struct perfring_delay *typical = perfring_group_percentile(group, 500);
		struct perfring_explanation explanation;

		if (!typical->span || (shown >= ROWS_MAX && !group->late))
			continue;
		shown++;
		put_group_name(findings, group);
		text_put(", ");
		put_count(group->count);
		text_put(group->count == 1 ? " time, " : " times, typically ");
		put_ms(perfring_delay_ns(typical), 0);
		text_put(" ms");
		put_deadline(group);
		text_char('\n');
		if (group->count == 1)
			continue;
		explain(findings, typical, &explanation);
		text_put("  a typical one");
		print_parts(explanation.ns, decimals_for(perfring_delay_ns(typical)));
	}
	if (shown)
		text_char('\n');
}

static void print_scene(const struct findings *findings)
{
	static const char marks[PERFRING_STATE_COUNT + 1] = { '#', '-', '.', '!', '?', ' ' };
	const struct perfring_scene *scene = &findings->scene;

	text_put(
		"The worst:       # running   - runnable   . blocked   ! interrupts   ? unknown\n");
	for (uint32_t lane = 0; lane < scene->lane_count; lane++) {
		text_name(thread_of(findings, scene->lanes[lane])->name, -NAME_WIDTH);
		text_char(' ');
		for (uint32_t column = 0; column < COLUMNS; column++)
			text_char(marks[perfring_scene_state(scene, lane, column, COLUMNS)]);
		text_char('\n');
	}
	text_format("%*s", NAME_WIDTH + 1, "");
	for (uint32_t column = 0; column < COLUMNS; column++) {
		const uint64_t middle = perfring_scene_time(scene, 2 * column + 1, 2 * COLUMNS);

		if (middle <= scene->delay->end)
			text_char(middle < scene->delay->start ? ' ' : '^');
	}
	text_char(' ');
	put_ms(perfring_delay_ns(scene->delay), 0);
	text_put(" ms\n\n");
}

static void print_percentiles(const struct findings *findings)
{
	static const uint32_t permilles[] = { 500, 900, 990, 999, 1000 };
	const struct perfring_latency *latency = &findings->latency;

	text_put("    Times       50%       90%       99%     99.9%   Longest  ms\n");
	for (uint32_t i = 0; i < latency->group_count && i < ROWS_MAX; i++) {
		text_unsigned(latency->groups[i].count, 9);
		for (size_t j = 0; j < PERFRING_ARRAY_SIZE(permilles); j++)
			put_ms(perfring_delay_ns(perfring_group_percentile(&latency->groups[i],
									   permilles[j])),
			       10);
		text_put("  ");
		put_group_name(findings, &latency->groups[i]);
		text_char('\n');
	}
	if (latency->group_count > ROWS_MAX)
		text_format("%" PRIu32 " more: --comm picks one, and --json lists all\n",
			    latency->group_count - ROWS_MAX);
	text_char('\n');
}

/* The bars are logarithmic, so that one stall shows beside a million good runs. */
static void print_histogram(const struct findings *findings,
			    const struct perfring_delay_group *group)
{
	uint32_t buckets[BUCKETS], first = 0, end = BUCKETS;

	fill_histogram(group, buckets);
	while (!buckets[first])
		first++;
	while (!buckets[end - 1])
		end--;
	text_put(" Below, ms     Times  ");
	put_group_name(findings, group);
	text_char('\n');
	for (uint32_t i = first; i < end; i++) {
		text_format("%10.3f %9" PRIu32 "%s", (double)(2ULL << i) / 1e3, buckets[i],
			    buckets[i] ? "  " : "");
		for (uint32_t rest = buckets[i]; rest; rest /= 2)
			text_char('*');
		text_char('\n');
	}
}

static void print_interrupts(const struct findings *findings)
{
	if (findings->interrupt_count)
		text_put("\n    Times     Total   Longest  ms\n");
	for (uint32_t i = 0; i < findings->interrupt_count; i++) {
		text_unsigned(findings->interrupts[i]->count, 9);
		put_ms(findings->interrupts[i]->total_ns, 10);
		put_ms(findings->interrupts[i]->longest_ns, 10);
		text_put("  ");
		print_interrupt_name(findings->interrupts[i]);
		text_char('\n');
	}
}

void latency_print_text(struct findings *findings)
{
	if (!findings->worst_count)
		return;
	print_spans(findings);
	for (uint32_t i = 0; i < findings->worst_count; i++)
		print_story(findings, &findings->worst[i]);
	print_scene(findings);
	print_percentiles(findings);
	print_histogram(findings, &findings->latency.groups[findings->scene.delay->group]);
	print_interrupts(findings);
}
