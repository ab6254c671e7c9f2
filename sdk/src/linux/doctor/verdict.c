/* SPDX-License-Identifier: MIT */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "linux/doctor/doctor.h"

__attribute__((format(printf, 3, 0))) static void
settle(struct perfring_check *check, const char *fix, const char *format, va_list arguments)
{
	check->tried = true;
	check->ok = !*fix;
	(void)snprintf(check->fix, sizeof(check->fix), "%s", fix);
	(void)vsnprintf(check->detail, sizeof(check->detail), format, arguments);
}

void perfring_check_pass(struct perfring_check *check, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	settle(check, "", format, arguments);
	va_end(arguments);
}

void perfring_check_fail(struct perfring_check *check, const char *fix, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	settle(check, fix, format, arguments);
	va_end(arguments);
}

void perfring_check_fail_as(struct perfring_check *check, const char *text)
{
	const size_t length = strcspn(text, ";");

	perfring_check_fail(check, text[length] ? text + length + 2 : text, "%.*s", (int)length,
			    text);
}

void perfring_check_skip(struct perfring_check *check, const char *reason, int cause)
{
	perfring_check_pass(check, "not tried: %s%s%s", reason, cause ? ": " : "",
			    cause ? strerror(-cause) : "");
	check->tried = false;
}
