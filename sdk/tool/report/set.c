/* SPDX-License-Identifier: MIT */
#include "report/set.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const char *report_name(const char *text)
{
	static struct perfring_set names;

	return *(void **)allocated(perfring_set_get_text(&names, text));
}

const char *report_formatted_name(const char *format, ...)
{
	const char *name;
	va_list values;
	char *text;

	va_start(values, format);
	if (vasprintf(&text, format, values) < 0)
		text = NULL;
	va_end(values);
	name = report_name(allocated(text));
	free(text);
	return name;
}
