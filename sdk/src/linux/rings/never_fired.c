/* SPDX-License-Identifier: MIT */
#include "linux/rings/never_fired.h"

#include <stdio.h>
#include <string.h>

#include "base/diagnose.h"

/* An interrupt that skids out of the sampled modes gives no sample, so a few prove nothing. */
#define MISSED_SAMPLES_MIN 10U
#define RUNNING_MIN_NS 20000000U

/* With a frequency, the period starts at 1 and grows. Fewer than this may be a rare event's. */
#define COUNT_MIN 100000U

/* No code runs without these. */
static bool always_happens(const struct perfring_event *event)
{
	const uint32_t config = (uint32_t)event->attr.config;

	return event->attr.type == PERFRING_TYPE_HARDWARE &&
	       (config == PERFRING_HW_CPU_CYCLES || config == PERFRING_HW_INSTRUCTIONS);
}

/* A CPU may be idle throughout, and a task may spend all its time there in one system call. */
static bool sampled_code_ran(const struct perfring_firing_check *check,
			     const struct perfring_event *event)
{
	const struct perfring_attr *attr = &event->attr;

	if (attr->exclude_host || attr->exclude_idle || attr->exclude_user)
		return false;
	if (!attr->exclude_kernel)
		return true;
	/* These ran in user mode somewhere, so a counter that works is above zero somewhere. */
	return (check->sampler->target.kind == PERFRING_TARGET_SELF ||
		check->sampler->target.kind == PERFRING_TARGET_COMMAND) &&
	       !perfring_sampler_total(check->sampler, event, NULL).count;
}

static bool should_have_fired(const struct perfring_firing_check *check,
			      const struct perfring_event *event, struct perfring_totals total)
{
	const struct perfring_attr *attr = &event->attr;
	/* Each task counts down a period of its own, and may end before that is over. */
	const uint64_t tasks = check->sampler->threads.count + (attr->inherit ? check->forks : 0);

	if (total.time_running < RUNNING_MIN_NS)
		return false;
	if (!total.count)
		return always_happens(event) && sampled_code_ran(check, event);
	if (!attr->freq)
		return total.count / attr->sample_period >= tasks + MISSED_SAMPLES_MIN;
	return total.count >= COUNT_MIN &&
	       total.time_running / 1000000 * attr->sample_freq / 1000 >= MISSED_SAMPLES_MIN;
}

static bool never_fired(const struct perfring_firing_check *check, uint32_t index,
			const struct perfring_cpu_ring *ring)
{
	const struct perfring_event *event = &check->sampler->list.events[index];
	struct perfring_totals total;

	/* A member of a :S group has no period: it only counts. */
	if (!perfring_is_hardware(&event->attr) || !event->attr.sample_period ||
	    ring->fired >> index & 1)
		return false;
	/* All its samples may be among the drops, if the kernel does not say whose those were. */
	if (check->has_loss &&
	    (event->attr.read_format & (PERFRING_FORMAT_LOST | PERFRING_FORMAT_GROUP)) !=
		    PERFRING_FORMAT_LOST)
		return false;
	total = perfring_sampler_total(check->sampler, event, ring);
	return !total.lost && should_have_fired(check, event, total);
}

/* Its copies on other kinds of core count for it. */
static bool fired_anywhere(const struct perfring_sampler *sampler, uint32_t index)
{
	const struct perfring_event_list *list = &sampler->list;
	uint64_t fired = 0;

	for (uint32_t i = 0; i < sampler->cpu_count; i++)
		fired |= sampler->rings[i].fired;
	for (; fired; fired &= fired - 1)
		if (list->written_as[__builtin_ctzll(fired)] == list->written_as[index])
			return true;
	return false;
}

__attribute__((format(printf, 2, 3))) static void append(const struct perfring_firing_check *check,
							 const char *format, ...)
{
	const size_t length = strlen(check->text), room = check->size - length;
	va_list arguments;

	va_start(arguments, format);
	if ((size_t)vsnprintf(check->text + length, room, format, arguments) >= room)
		memcpy(check->text + check->size - 4, "...", 4);
	va_end(arguments);
}

/* Adds "NAME on CPUs 0,2-3" to the summary. Returns false if there are no such CPUs. */
static bool name_cpus(const struct perfring_firing_check *check, uint32_t index)
{
	const struct perfring_sampler *sampler = check->sampler;
	struct perfring_cpus cpus = { 0 };
	const char *separator = " ";

	for (uint32_t i = 0; i < sampler->cpu_count; i++)
		if (never_fired(check, index, &sampler->rings[i]))
			perfring_cpus_add(&cpus, sampler->rings[i].cpu);
	if (!cpus.count)
		return false;

	append(check, "%s%.80s on CPU%s", check->text[0] ? "; " : "",
	       sampler->list.events[index].name, cpus.count > 1 ? "s" : "");
	for (uint32_t cpu = 0; cpu < cpus.end; cpu++) {
		const uint32_t first = cpu;

		if (!perfring_cpus_has(&cpus, cpu))
			continue;
		while (cpu + 1 < cpus.end && perfring_cpus_has(&cpus, cpu + 1))
			cpu++;
		append(check, "%s%u", separator, first);
		if (cpu > first)
			append(check, "-%u", cpu);
		separator = ",";
	}
	*sampler->notes |= PERFRING_NOTE_EVENT_SILENT;
	return true;
}

int perfring_check_events_fired(const struct perfring_firing_check *check)
{
	const struct perfring_sampler *sampler = check->sampler;
	const struct perfring_event *unfired = NULL;

	for (uint32_t i = 0; i < sampler->list.count; i++)
		if (name_cpus(check, i) && !unfired && !fired_anywhere(sampler, i))
			unfired = &sampler->list.events[i];
	if (!unfired)
		return 0;
	return perfring_fail(
		sampler->diagnosis, -ENODATA,
		"%s ran and never fired: the PMU is silent, as %s; check the device "
		"tree's pmu node (compatible, interrupts, interrupt-affinity), or sample "
		"cpu-clock",
		unfired->name,
		perfring_sampler_total(sampler, unfired, NULL).count
			? "it counts but its interrupt does not arrive"
			: "its counter stays at zero, which firmware or an emulator can cause");
}
