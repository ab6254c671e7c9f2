/* SPDX-License-Identifier: MIT */
#include <perfring/event_name.h>
#include <stdio.h>
#include <string.h>

#define MODIFIERS "ukhpPGHISDWebRX"

/* Of "EVENT:MODIFIERS", "PMU/EVENT/MODIFIERS", or perf 6.1's "PMU/EVENT:MODIFIERS/". */
struct parts {
	struct part {
		const char *text;
		size_t size;
	} pmu, event, modifiers;
	bool has_settings;
};

static bool equal(struct part one, struct part other)
{
	return one.size == other.size && !memcmp(one.text, other.text, one.size);
}

/* As in "cpu-clock/period=9/", where what stands before the slash is an event and no PMU. */
static bool starts_with_setting(const char *terms)
{
	static const char *const settings[] = {
		"period=", "freq=", "name=", "call-graph=", "stack-size=", "max-stack=", "time=",
	};

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(settings); i++)
		if (!strncmp(terms, settings[i], strlen(settings[i])))
			return true;
	return false;
}

static struct parts split(const char *name)
{
	const size_t size = strlen(name), head = strcspn(name, "/:");
	const char *terms = name + head + (name[head] == '/'), *colon;
	const char *end = head && name[head] == '/' ? strchr(terms, '/') : NULL;
	struct parts parts = { .pmu = { name, 0 },
			       .event = { name, size },
			       .modifiers = { name, 0 } };

	/* "cs_etm//" has no event but its PMU. */
	if (end && end > terms && size < PERFRING_EVENT_NAME_MAX &&
	    !end[1 + strspn(end + 1, ":" MODIFIERS)]) {
		parts.modifiers.text = end + 1 + (end[1] == ':');
		parts.modifiers.size = strlen(parts.modifiers.text);
		parts.has_settings = starts_with_setting(terms);
		if (parts.has_settings) {
			parts.event.size = head;
		} else {
			parts.pmu.size = head;
			parts.event = (struct part){ terms, (size_t)(end - terms) };
		}
	}
	colon = parts.modifiers.size ? NULL : memrchr(parts.event.text, ':', parts.event.size);
	if (colon &&
	    colon + 1 + strspn(colon + 1, MODIFIERS) == parts.event.text + parts.event.size) {
		parts.modifiers = (struct part){ colon + 1, strspn(colon + 1, MODIFIERS) };
		parts.event.size -= parts.modifiers.size + 1;
	}
	return parts;
}

/* Without the terms that follow it, as in "cycles,period=9". */
static struct part bare(struct part event)
{
	const char *comma = memchr(event.text, ',', event.size);

	return (struct part){ event.text, comma ? (size_t)(comma - event.text) : event.size };
}

bool perfring_event_name_matches(const char *name, const char *wanted)
{
	const struct parts has = split(name ? name : ""), wants = split(wanted);

	if (wants.has_settings)
		return name && !strcmp(name, wanted);
	return (equal(has.event, wants.event) || equal(bare(has.event), wants.event)) &&
	       (!wants.pmu.size || equal(has.pmu, wants.pmu)) &&
	       (!wants.modifiers.size || equal(has.modifiers, wants.modifiers));
}

bool perfring_event_names_agree(const char *one, const char *other)
{
	const struct parts a = split(one ? one : ""), b = split(other ? other : "");

	if (!a.pmu.size || !b.pmu.size)
		return !strcmp(a.pmu.text, b.pmu.text); /* which start the whole names */
	return equal(a.event, b.event) && equal(a.modifiers, b.modifiers);
}

bool perfring_event_name_without_pmu(const char *name, char plain[PERFRING_EVENT_NAME_MAX])
{
	const struct parts parts = split(name ? name : "");

	if (parts.pmu.size)
		(void)snprintf(plain, PERFRING_EVENT_NAME_MAX, "%.*s%s%.*s", (int)parts.event.size,
			       parts.event.text, parts.modifiers.size ? ":" : "",
			       (int)parts.modifiers.size, parts.modifiers.text);
	return parts.pmu.size;
}
