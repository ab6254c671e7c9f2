/* SPDX-License-Identifier: MIT */
#include "linux/events/terms.h"

#include "base/diagnose.h"
#include "base/event_names.h"

#define reject(draft, format, ...)                                \
	perfring_reject((draft)->diagnosis, "in '%.*s': " format, \
			PERFRING_SPAN_ARGS((draft)->text), __VA_ARGS__)

struct term {
	struct perfring_span key, value;
	bool has_value;
};

/* Takes KEY, KEY=VALUE or KEY='VALUE', and the comma behind it. */
static bool take_term(struct perfring_span *terms, struct term *term)
{
	while (perfring_span_skip(terms, " "))
		;
	if (terms->at == terms->end)
		return false;
	term->key = perfring_span_until(terms, "=,");
	term->has_value = perfring_span_skip(terms, "=");
	if (perfring_span_skip(terms, "'")) {
		const struct perfring_span unquoted = *terms;

		term->value = perfring_span_until(terms, "'");
		if (!perfring_span_skip(terms, "'")) {
			term->value = (struct perfring_span){ unquoted.at, unquoted.at };
			terms->at = terms->end;
		}
	} else {
		term->value = perfring_span_until(terms, ",");
	}
	perfring_span_skip(terms, ",");
	return true;
}

static bool has_key(struct perfring_span terms, struct perfring_span key)
{
	struct term term;

	while (take_term(&terms, &term))
		if (perfring_span_equal(term.key, key))
			return true;
	return false;
}

/* A term with no value is a flag, and means 1. */
static int read_number(struct perfring_event_draft *draft, const struct term *term, uint64_t *value)
{
	*value = 1;
	if (!term->has_value || perfring_span_number(term->value, 10, value))
		return 0;
	return reject(draft, "%.*s takes a number of at most 64 bits, not '%.*s'",
		      PERFRING_SPAN_ARGS(term->key), PERFRING_SPAN_ARGS(term->value));
}

static int set_rate(struct perfring_event_draft *draft, const struct term *term)
{
	const bool frequency = perfring_span_is(term->key, "freq");
	uint64_t value;
	const int error = read_number(draft, term, &value);

	if (error)
		return error;
	if (!value || value > (frequency ? (uint64_t)INT32_MAX : (uint64_t)INT64_MAX))
		return reject(draft, "%.*s cannot be %.*s", PERFRING_SPAN_ARGS(term->key),
			      PERFRING_SPAN_ARGS(term->value));
	draft->event->attr.freq = frequency;
	draft->event->attr.sample_period = value;
	return 0;
}

static int reject_unknown(struct perfring_event_draft *draft, struct perfring_span key)
{
	char known[160];

	if (!draft->pmu)
		return reject(draft, "unknown term '%.*s'; this event takes period, freq and name",
			      PERFRING_SPAN_ARGS(key));
	if (perfring_pmu_list_terms(draft->pmu, known, sizeof(known)))
		return reject(draft, "unknown term '%.*s'; %s has %s", PERFRING_SPAN_ARGS(key),
			      draft->pmu->name, known);
	return reject(draft, "unknown term '%.*s'; see %s/%s", PERFRING_SPAN_ARGS(key),
		      draft->pmu->root, draft->pmu->name);
}

static int set_field(struct perfring_event_draft *draft, const struct term *term)
{
	struct perfring_pmu_field field;
	uint64_t value;
	int error = draft->pmu ? perfring_pmu_field(draft->pmu, term->key, &field) : -ENOENT;

	if (error == -ENOENT)
		return reject_unknown(draft, term->key);
	if (error)
		return perfring_fail(draft->diagnosis, error, "cannot understand %s/%s/format/%.*s",
				     draft->pmu->root, draft->pmu->name,
				     PERFRING_SPAN_ARGS(term->key));
	error = read_number(draft, term, &value);
	if (!error && !perfring_pmu_field_set(&draft->event->attr, field, value))
		return reject(draft, "%.*s is too wide for %.*s, which has %d bits",
			      PERFRING_SPAN_ARGS(term->value), PERFRING_SPAN_ARGS(term->key),
			      __builtin_popcountll(field.bits));
	return error;
}

static int apply_term(struct perfring_event_draft *draft, const struct term *term)
{
	if (perfring_span_is(term->key, "period") || perfring_span_is(term->key, "freq"))
		return set_rate(draft, term);
	if (!perfring_span_is(term->key, "name"))
		return set_field(draft, term);
	if (!perfring_span_length(term->value))
		return reject(draft, "%s", "the name is empty, or lacks its closing quote");
	draft->name = term->value;
	return 0;
}

/* Returns the name under which the PMU has the event that this term names, or an empty span. */
static struct perfring_span alias_in(const struct perfring_pmu *pmu, const struct term *term)
{
	const struct perfring_span names[] = { term->key, perfring_event_name_in_sysfs(term->key) };
	struct perfring_pmu_field field;
	char terms[PERFRING_PMU_ALIAS_SIZE];

	if (pmu && !term->has_value && perfring_pmu_field(pmu, term->key, &field) == -ENOENT)
		for (size_t i = 0; i < PERFRING_ARRAY_SIZE(names); i++)
			if (perfring_pmu_alias(pmu, names[i], terms, sizeof(terms)))
				return names[i];
	return (struct perfring_span){ term->key.at, term->key.at };
}

static int choose_alias(struct perfring_event_draft *draft, struct perfring_span terms)
{
	struct term term;

	while (take_term(&terms, &term)) {
		const struct perfring_span alias = alias_in(draft->pmu, &term);

		if (!perfring_span_length(alias))
			continue;
		if (perfring_span_length(draft->alias))
			return reject(draft, "'%.*s' and '%.*s' are two events",
				      PERFRING_SPAN_ARGS(draft->alias), PERFRING_SPAN_ARGS(alias));
		draft->alias = alias;
	}
	return 0;
}

static int apply_alias(struct perfring_event_draft *draft, struct perfring_span written)
{
	char text[PERFRING_PMU_ALIAS_SIZE];
	struct perfring_span terms;
	struct term term;
	int error = 0;

	if (!perfring_pmu_alias(draft->pmu, draft->alias, text, sizeof(text)))
		return reject_unknown(draft, draft->alias);
	terms = perfring_span_of(text);
	while (!error && take_term(&terms, &term)) {
		/* The kernel leaves some values to the user. A name would not outlast `text`. */
		if (perfring_span_is(term.value, "?") && !has_key(written, term.key))
			return reject(draft, "the term '%.*s' needs a value",
				      PERFRING_SPAN_ARGS(term.key));
		if (!perfring_span_is(term.value, "?") && !perfring_span_is(term.key, "name"))
			error = apply_term(draft, &term);
	}
	if (error)
		return error;
	error = perfring_pmu_read_unit(draft->pmu, draft->alias, draft->event, draft->arena);
	if (error == -EBADMSG)
		return perfring_fail(draft->diagnosis, error,
				     "cannot understand the unit or scale of %s/%s/events/%.*s",
				     draft->pmu->root, draft->pmu->name,
				     PERFRING_SPAN_ARGS(draft->alias));
	return error;
}

/* rNNN stands for config=0xNNN. */
static bool is_raw_config(const struct perfring_pmu *pmu, const struct term *term, uint64_t *config)
{
	struct perfring_span digits = term->key;
	struct perfring_pmu_field field;

	return pmu && !term->has_value && perfring_span_skip(&digits, "r") &&
	       perfring_span_number(digits, 16, config) &&
	       perfring_pmu_field(pmu, term->key, &field) == -ENOENT;
}

static int apply_written(struct perfring_event_draft *draft, struct perfring_span terms,
			 bool whole_words)
{
	struct perfring_pmu_field field;
	struct term term;
	uint64_t config;
	int error = 0;

	while (!error && take_term(&terms, &term)) {
		if (perfring_span_length(alias_in(draft->pmu, &term)))
			continue;
		if (is_raw_config(draft->pmu, &term, &config)) {
			if (whole_words)
				draft->event->attr.config = config;
		} else if (perfring_pmu_whole_word(term.key, &field) == whole_words) {
			error = apply_term(draft, &term);
		}
	}
	return error;
}

int perfring_event_apply_terms(struct perfring_event_draft *draft, struct perfring_span terms)
{
	const struct perfring_pmu *pmu = draft->pmu;
	int error = choose_alias(draft, terms);

	/* However they are ordered, the narrower term wins: a named event, whole words, fields. */
	if (!error && pmu && perfring_span_length(draft->alias))
		error = apply_alias(draft, terms);
	if (!error)
		error = apply_written(draft, terms, true);
	if (!error)
		error = apply_written(draft, terms, false);
	if (error || !pmu)
		return error;

	draft->event->attr.type = pmu->type;
	error = perfring_pmu_read_cpus(pmu, draft->event, draft->arena);
	if (error == -EBADMSG)
		return perfring_fail(draft->diagnosis, -ENODEV, "%s/%s lists no CPU that has it",
				     pmu->root, pmu->name);
	return error;
}
