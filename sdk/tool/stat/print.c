/* SPDX-License-Identifier: MIT */
#include <sys/param.h>

#include "common/text.h"
#include "stat/stat.h"

#define TIME_WIDTH 14
#define COUNT_WIDTH 18
#define NAME_WIDTH 28

static bool is_scaled(const struct perfring_measurement *measurement)
{
	return measurement->count.time_running < measurement->count.time_enabled;
}

static double percent_running(const struct perfring_measurement *measurement)
{
	const struct perfring_count *count = &measurement->count;

	return is_scaled(measurement)
		       ? 100 * (double)count->time_running / (double)count->time_enabled
		       : 100;
}

static void print_row(const struct perfring_counter *counter,
		      const struct perfring_measurement *measurement, int unit_width)
{
	const bool counted = perfring_counter_counted(counter, measurement);

	if (!counted)
		text_format("%*s", COUNT_WIDTH,
			    counter->supported ? "<not counted>" : "<not supported>");
	else if (counter->scale == 1)
		text_unsigned(measurement->estimate, COUNT_WIDTH);
	else
		text_format("%*.2f", COUNT_WIDTH, (double)measurement->estimate * counter->scale);
	text_char(' ');
	text_name(counter->unit, -unit_width);
	text_char(' ');
	text_name(counter->name, counted && is_scaled(measurement) ? -NAME_WIDTH : 0);
	/* Rounding must not make a scaled count look whole. */
	if (counted && is_scaled(measurement))
		text_format(" (%.2f%%)", MIN(percent_running(measurement), 99.99));
	text_char('\n');
}

void stat_print_text(const struct perfring_counters *counters, bool interval, uint64_t elapsed)
{
	int unit_width = 0;

	for (uint32_t i = 0; i < counters->count; i++)
		if (counters->counter[i].unit)
			unit_width = MAX(unit_width, text_name_width(counters->counter[i].unit));
	for (uint32_t i = 0; i < counters->count; i++) {
		const struct perfring_counter *counter = &counters->counter[i];

		if (interval)
			text_seconds(elapsed, TIME_WIDTH, false);
		print_row(counter, interval ? &counter->delta : &counter->total, unit_width);
	}
	if (!interval)
		text_format("\n%*.6f seconds elapsed\n", COUNT_WIDTH, (double)elapsed / 1e9);
}

static void print_object(const struct perfring_counter *counter,
			 const struct perfring_measurement *measurement)
{
	const bool counted = perfring_counter_counted(counter, measurement);

	json_open(NULL, '{');
	json_string("name", counter->name);
	json_bool("supported", counter->supported);
	if (!counted)
		json_string("value", NULL);
	else if (counter->scale == 1)
		json_unsigned("value", measurement->estimate);
	else
		json_double("value", (double)measurement->estimate * counter->scale);
	json_string("unit", counter->unit);
	json_double("scale", counter->scale);
	json_unsigned("raw", measurement->count.value);
	json_unsigned("time_enabled", measurement->count.time_enabled);
	json_unsigned("time_running", measurement->count.time_running);
	json_double("percent_running", counted ? percent_running(measurement) : 0);
	json_close('}');
}

void stat_print_json(const struct perfring_counters *counters, bool interval, uint64_t elapsed)
{
	json_open(NULL, '{');
	json_string("type", interval ? "interval" : "total");
	json_unsigned("elapsed", elapsed);
	json_bool("kernel_excluded", counters->kernel_excluded);
	json_open("events", '[');
	for (uint32_t i = 0; i < counters->count; i++)
		print_object(&counters->counter[i],
			     interval ? &counters->counter[i].delta : &counters->counter[i].total);
	json_close(']');
	json_close('}');
	json_end_line();
}
