/* SPDX-License-Identifier: MIT */
#include "base/diagnose.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A long path or event name loses its middle, so that the cause at the end stays. */
static void keep_both_ends(char *text, size_t size, const char *whole)
{
	const size_t length = strlen(whole), half = size / 2 - 2;

	if (length < size)
		memcpy(text, whole, length + 1);
	else
		(void)snprintf(text, size, "%.*s...%s", (int)half, whole, whole + length - half);
}

/* Those of ASCII, and U+0080 to U+009F. */
static void hide_controls(unsigned char *text)
{
	for (; *text; text++) {
		if (text[0] == 0xc2 && text[1] >= 0x80 && text[1] <= 0x9f)
			text[0] = text[1] = '?';
		if (*text < ' ' || *text == 0x7f)
			*text = '?';
	}
}

void perfring_describe(struct perfring_diagnosis *diagnosis, int cause, const char *format,
		       va_list arguments)
{
	char whole[1024];
	size_t length;

	if (diagnosis->text[0])
		return;
	(void)vsnprintf(whole, sizeof(whole) - 128, format, arguments);
	length = strlen(whole);
	if (cause)
		(void)snprintf(whole + length, sizeof(whole) - length, ": %s", strerror(-cause));
	hide_controls((unsigned char *)whole);
	keep_both_ends(diagnosis->text, sizeof(diagnosis->text), whole);
}

int perfring_fail(struct perfring_diagnosis *diagnosis, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	perfring_describe(diagnosis, 0, format, arguments);
	va_end(arguments);
	return error;
}

int perfring_fail_errno(struct perfring_diagnosis *diagnosis, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	perfring_describe(diagnosis, error, format, arguments);
	va_end(arguments);
	return error;
}

int perfring_reject(struct perfring_diagnosis *diagnosis, const char *format, ...)
{
	va_list arguments;

	diagnosis->bad_request |= !diagnosis->text[0];
	va_start(arguments, format);
	perfring_describe(diagnosis, 0, format, arguments);
	va_end(arguments);
	return -EINVAL;
}

int perfring_fail_configured_out(struct perfring_diagnosis *diagnosis, const char *option)
{
	return perfring_fail(diagnosis, -EOPNOTSUPP, "that needs a build with CONFIG_PERFRING_%s",
			     option);
}
