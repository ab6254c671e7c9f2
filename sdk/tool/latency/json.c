/* SPDX-License-Identifier: MIT */
#include "common/text.h"
#include "latency/latency.h"

static void put_stack(const struct findings *findings, uint32_t stack)
{
	json_open("stack", '[');
	for (; stack != PERFRING_NO_CALLER; stack = findings->profile.stacks[stack].caller)
		json_string(NULL, frame_name(findings, stack));
	json_close(']');
}

static void put_thread(const struct findings *findings, uint32_t timeline)
{
	if (timeline == PERFRING_NONE) {
		json_string("tid", NULL);
		json_string("comm", NULL);
	} else {
		json_unsigned("tid", thread_of(findings, timeline)->tid);
		json_string("comm", thread_of(findings, timeline)->name);
	}
}

static void put_interrupt(const struct perfring_interrupt *interrupt)
{
	json_string("name", *interrupt->name ? interrupt->name : NULL);
	if (interrupt->number == PERFRING_NONE)
		json_string("number", NULL);
	else
		json_unsigned("number", interrupt->number);
	json_bool("soft", interrupt->is_soft);
}

static void put_share(const struct findings *findings, const struct perfring_share *share)
{
	put_thread(findings, share->timeline);
	put_stack(findings, share->stack);
	json_unsigned("time", share->ns);
	if (share->interrupt == PERFRING_NONE)
		return;
	json_open("interrupt", '{');
	put_interrupt(&findings->schedule.interrupts[share->interrupt]);
	json_close('}');
}

static void put_shares(const struct findings *findings, const char *key,
		       const struct perfring_shares *shares)
{
	json_open(key, '[');
	for (uint32_t i = 0; i < shares->count; i++) {
		json_open(NULL, '{');
		put_share(findings, &shares->top[i]);
		json_close('}');
	}
	json_close(']');
}

static void put_own_work(const struct findings *findings,
			 const struct perfring_explanation *explanation)
{
	json_open("functions", '[');
	for (uint32_t i = 0; i < explanation->functions.count; i++) {
		json_open(NULL, '{');
		put_stack(findings, explanation->functions.top[i].stack);
		json_unsigned("time", explanation->functions.top[i].ns);
		json_unsigned("typical", explanation->functions.top[i].typical_ns);
		json_close('}');
	}
	json_close(']');
	json_open("major_faults", '[');
	for (uint32_t i = 0; i < explanation->page_faults.count; i++) {
		json_open(NULL, '{');
		put_stack(findings, explanation->page_faults.top[i].stack);
		json_unsigned("count", explanation->page_faults.top[i].count);
		json_close('}');
	}
	json_close(']');
}

static void put_chain(const struct findings *findings,
		      const struct perfring_explanation *explanation)
{
	json_open("chain", '[');
	for (uint32_t i = 0; i < explanation->chain_length; i++) {
		const struct perfring_link *link = &explanation->chain[i];

		json_open(NULL, '{');
		put_share(findings, &link->share);
		json_string("state", perfring_state_name(link->state));
		if (link->priority != PERFRING_NO_PRIORITY)
			json_signed("priority", link->priority);
		json_bool("page_fault", link->is_page_fault);
		json_bool("had_cpu", link->had_cpu);
		json_bool("inferred", link->is_inferred);
		json_close('}');
	}
	json_close(']');
}

static void put_times(const struct perfring_delay *delay,
		      const struct perfring_explanation *explanation)
{
	json_unsigned("start", delay->start);
	json_unsigned("duration", perfring_delay_ns(delay));
	for (int state = 0; state < PERFRING_STATE_COUNT; state++)
		json_unsigned(perfring_state_name((enum perfring_state)state),
			      explanation->ns[state]);
}

static void put_delay(const struct findings *findings, const struct listed_delay *listed)
{
	static const char *const kinds[] = { "running", "preempted", "blocked", "interrupt",
					     "unknown" };
	const struct perfring_explanation *explanation = &listed->explanation;
	const struct perfring_delay *delay = listed->delay;

	json_open(NULL, '{');
	json_string("name", delay->name);
	json_bool("span", delay->span);
	put_thread(findings, delay->timeline);
	put_times(delay, explanation);
	json_bool("unfinished", delay->is_unfinished);
	if (delay->span) {
		json_signed("argument", delay->span->argument);
		json_unsigned("deadline", delay->span->deadline_ns);
		json_bool("late", delay->is_late);
	}
	put_stack(findings, explanation->stack);
	json_open("cause", '{');
	json_string("kind", kinds[explanation->kind]);
	put_share(findings, &explanation->cause);
	json_bool("inferred", explanation->is_inferred);
	json_bool("priority_inversion", explanation->is_inversion);
	json_close('}');
	put_chain(findings, explanation);
	put_shares(findings, "cpu_holders", &explanation->holders);
	put_shares(findings, "interrupted_by", &explanation->interrupts);
	put_own_work(findings, explanation);
	json_close('}');
}

static void put_group(struct findings *findings, const struct perfring_delay_group *group)
{
	const struct perfring_delay *typical = perfring_group_percentile(group, 500);
	struct perfring_explanation explanation;
	uint32_t buckets[BUCKETS];

	json_open(NULL, '{');
	json_string("span", typical->span ? typical->name : NULL);
	put_thread(findings, group->delays->timeline);
	json_unsigned("count", group->count);
	json_unsigned("late", group->late);
	json_unsigned("total", group->total_ns);
	json_unsigned("p50", perfring_delay_ns(typical));
	json_unsigned("p90", perfring_delay_ns(perfring_group_percentile(group, 900)));
	json_unsigned("p99", perfring_delay_ns(perfring_group_percentile(group, 990)));
	json_unsigned("p999", perfring_delay_ns(perfring_group_percentile(group, 999)));
	json_unsigned("longest", perfring_delay_ns(group->delays));
	explain(findings, typical, &explanation);
	json_open("typical", '{');
	put_times(typical, &explanation);
	json_close('}');
	fill_histogram(group, buckets);
	json_open("histogram", '[');
	for (uint32_t i = 0; i < BUCKETS; i++) {
		if (!buckets[i])
			continue;
		json_open(NULL, '{');
		json_double("below", (double)(2ULL << i) * 1000);
		json_unsigned("count", buckets[i]);
		json_close('}');
	}
	json_close(']');
	json_close('}');
}

void latency_print_json(struct findings *findings)
{
	json_open(NULL, '{');
	json_open("worst", '[');
	for (uint32_t i = 0; i < findings->worst_count; i++)
		put_delay(findings, &findings->worst[i]);
	json_close(']');
	json_open("groups", '[');
	for (uint32_t i = 0; i < findings->latency.group_count; i++)
		put_group(findings, &findings->latency.groups[i]);
	json_close(']');
	json_open("interrupts", '[');
	for (uint32_t i = 0; i < findings->interrupt_count; i++) {
		json_open(NULL, '{');
		put_interrupt(findings->interrupts[i]);
		json_unsigned("count", findings->interrupts[i]->count);
		json_unsigned("total", findings->interrupts[i]->total_ns);
		json_unsigned("longest", findings->interrupts[i]->longest_ns);
		json_close('}');
	}
	json_close(']');
	json_open("unseen", '[');
	for (const char *const *text = findings->unseen; *text; text++)
		json_string(NULL, *text);
	json_close(']');
	json_bool("lost_records", findings->schedule.sees & PERFRING_SEES_LOSS);
	json_unsigned("broken_spans", findings->schedule.broken_spans);
	json_close('}');
	json_end_line();
}
