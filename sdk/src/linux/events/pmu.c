/* SPDX-License-Identifier: MIT */
#include "linux/events/pmu.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/procfs.h"
#include "linux/targets/cpus.h"

#define UNIT_SIZE 64
#define SCALE_SIZE 128

static const char *const config_words[] = { "config", "config1", "config2", "config3", "config4" };

/* Reads ROOT/PMU/`folder``name``suffix`. Returns its length, or a negative errno. */
static int read_file(const struct perfring_pmu *pmu, const char *folder, struct perfring_span name,
		     const char *suffix, char *text, size_t size)
{
	const int fd = perfring_open_path("%s/%s/%s%.*s%s", pmu->root, pmu->name, folder,
					  PERFRING_SPAN_ARGS(name), suffix);
	const int length = perfring_read_line(fd, text, size);

	return length == (int)size - 1 ? -EBADMSG : length;
}

bool perfring_pmu_find(struct perfring_pmu *pmu, const char *root, struct perfring_span name)
{
	char text[24];
	uint64_t type;

	if (perfring_span_length(name) >= sizeof(pmu->name))
		return false;
	pmu->root = root;
	(void)snprintf(pmu->name, sizeof(pmu->name), "%.*s", PERFRING_SPAN_ARGS(name));
	if (read_file(pmu, "", perfring_span_of("type"), "", text, sizeof(text)) <= 0 ||
	    !perfring_span_number(perfring_span_of(text), 10, &type) || type > UINT32_MAX)
		return false;
	pmu->type = (uint32_t)type;
	return true;
}

uint32_t perfring_pmu_cpu_cap(const char *root, const char *name)
{
	struct perfring_pmu pmu;
	char text[24];
	uint64_t value;

	if ((!perfring_pmu_find(&pmu, root, perfring_span_of("cpu")) &&
	     !perfring_pmu_find(&pmu, root, perfring_span_of("cpu_core"))) ||
	    read_file(&pmu, "caps/", perfring_span_of(name), "", text, sizeof(text)) <= 0 ||
	    !perfring_span_number(perfring_span_of(text), 10, &value))
		return 0;
	return (uint32_t)value;
}

/* These files lie among the events, and describe one. */
static bool is_event_property(struct perfring_span name)
{
	perfring_span_until(&name, ".");
	return perfring_span_is(name, ".scale") || perfring_span_is(name, ".unit") ||
	       perfring_span_is(name, ".per-pkg") || perfring_span_is(name, ".snapshot");
}

bool perfring_pmu_alias(const struct perfring_pmu *pmu, struct perfring_span alias, char *terms,
			size_t size)
{
	return !is_event_property(alias) && read_file(pmu, "events/", alias, "", terms, size) > 0;
}

int perfring_pmu_find_by_alias(struct perfring_pmu found[2], const char *root,
			       struct perfring_span alias)
{
	uint64_t buffer[128];
	struct perfring_scan scan =
		perfring_scan_open(perfring_open_path("%s", root), buffer, sizeof(buffer));
	const char *name;
	char terms[PERFRING_PMU_ALIAS_SIZE];
	int count = 0;

	while (count < 2 && (name = perfring_scan_name(&scan)))
		count += perfring_pmu_find(&found[count], root, perfring_span_of(name)) &&
			 perfring_pmu_alias(&found[count], alias, terms, sizeof(terms));
	perfring_scan_close(&scan);
	return count;
}

bool perfring_pmu_whole_word(struct perfring_span term, struct perfring_pmu_field *field)
{
	for (unsigned int word = 0; word < PERFRING_ARRAY_SIZE(config_words); word++) {
		if (perfring_span_is(term, config_words[word])) {
			*field = (struct perfring_pmu_field){ word, UINT64_MAX };
			return true;
		}
	}
	return false;
}

/* Such as "config:0-7,32-35". */
static bool parse_format(struct perfring_span text, struct perfring_pmu_field *field)
{
	if (!perfring_pmu_whole_word(perfring_span_until(&text, ":"), field) ||
	    !perfring_span_skip(&text, ":"))
		return false;
	field->bits = 0;
	do {
		uint64_t first, last;

		if (!perfring_span_number(perfring_span_until(&text, ",-"), 10, &first))
			return false;
		last = first;
		if (perfring_span_skip(&text, "-") &&
		    !perfring_span_number(perfring_span_until(&text, ","), 10, &last))
			return false;
		if (last < first || last > 63)
			return false;
		field->bits |= UINT64_MAX << first & UINT64_MAX >> (63 - last);
	} while (perfring_span_skip(&text, ","));
	return true;
}

int perfring_pmu_field(const struct perfring_pmu *pmu, struct perfring_span term,
		       struct perfring_pmu_field *field)
{
	char text[256];

	if (perfring_pmu_whole_word(term, field))
		return 0;
	if (read_file(pmu, "format/", term, "", text, sizeof(text)) < 0)
		return -ENOENT;
	return parse_format(perfring_span_of(text), field) ? 0 : -EBADMSG;
}

bool perfring_pmu_field_set(struct perfring_attr *attr, struct perfring_pmu_field field,
			    uint64_t value)
{
	uint64_t *const words[] = { &attr->config, &attr->config1, &attr->config2, &attr->config3,
				    &attr->config4 };
	uint64_t *word = words[field.word];

	*word &= ~field.bits;
	for (uint64_t bits = field.bits; bits; bits &= bits - 1, value >>= 1)
		if (value & 1)
			*word |= bits & -bits;
	return !value;
}

bool perfring_pmu_list_terms(const struct perfring_pmu *pmu, char *text, size_t size)
{
	uint64_t buffer[128];
	struct perfring_scan scan = perfring_scan_open(
		perfring_open_path("%s/%s/format", pmu->root, pmu->name), buffer, sizeof(buffer));
	const char *name;
	size_t length = 0;

	while (length < size && (name = perfring_scan_name(&scan)))
		if (name[0] != '.')
			length += (size_t)snprintf(text + length, size - length, "%s%s",
						   length ? ", " : "", name);
	return !perfring_scan_close(&scan) && length && length < size;
}

/* strtod() wants the locale's decimal point, so give it none: 2.5e-3 becomes 25e-4. */
static bool parse_scale(const char *text, double *scale)
{
	static const char digits[] = "0123456789";
	const int whole = (int)strspn(text, digits);
	const char *fraction = text + whole + (text[whole] == '.');
	const int places = (int)strspn(fraction, digits);
	const char *rest = fraction + places;
	char pointless[SCALE_SIZE + 24], *end;
	long exponent = 0;

	if (*rest == 'e' || *rest == 'E') {
		exponent = strtol(rest + 1, &end, 10);
		if (end > rest + 1)
			rest = end;
	}
	if (*rest || exponent < -999 || exponent > 999)
		return false;
	(void)snprintf(pointless, sizeof(pointless), "%.*s%.*se%ld", whole, text, places, fraction,
		       exponent - places);
	*scale = strtod(pointless, NULL);
	return *scale > 0 && *scale <= DBL_MAX;
}

int perfring_pmu_read_unit(const struct perfring_pmu *pmu, struct perfring_span alias,
			   struct perfring_event *event, struct perfring_arena *arena)
{
	char text[SCALE_SIZE];
	int length = read_file(pmu, "events/", alias, ".scale", text, sizeof(text));

	if (length == -EBADMSG || (length > 0 && !parse_scale(text, &event->scale)))
		return -EBADMSG;
	length = read_file(pmu, "events/", alias, ".unit", text, UNIT_SIZE);
	if (length <= 0)
		return length == -EBADMSG ? length : 0;
	event->unit = perfring_arena_string(arena, text, (size_t)length);
	return event->unit ? 0 : -ENOMEM;
}

int perfring_pmu_read_cpus(const struct perfring_pmu *pmu, struct perfring_event *event,
			   struct perfring_arena *arena)
{
	struct perfring_cpus cpus;
	uint16_t *numbers;
	char text[4096];
	int length;

	/* A core PMU lists the CPUs that have it; any other, those that it is read from. */
	length = read_file(pmu, "", perfring_span_of("cpus"), "", text, sizeof(text));
	if (length == -ENOENT)
		length = read_file(pmu, "", perfring_span_of("cpumask"), "", text, sizeof(text));
	if (length == -ENOENT)
		return 0;
	if (length < 0 || !perfring_cpus_parse(&cpus, text))
		return -EBADMSG;

	numbers = perfring_arena_take(arena, cpus.count, sizeof(*numbers));
	if (!numbers)
		return -ENOMEM;
	event->cpus = numbers;
	for (uint32_t cpu = 0; cpu < cpus.end; cpu++)
		if (perfring_cpus_has(&cpus, cpu))
			numbers[event->cpu_count++] = (uint16_t)cpu;
	return 0;
}
