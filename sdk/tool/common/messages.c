/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <perfring/config.h>
#include <perfring/doctor.h>
#include <perfring/escape.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/tool.h"

static void write_message(const void *bytes, size_t size, void *context)
{
	char **end = context;

	*end = mempcpy(*end, bytes, size);
}

/* The line is written at once, so that a command's own output does not break into it. */
__attribute__((format(printf, 1, 0))) static void say_list(const char *format, va_list values)
{
	char *text, *line, *end;
	struct perfring_output measured = { 0 }, out = { .write = write_message, .context = &end };
	const int size = vasprintf(&text, format, values);

	if (size < 0) {
		fputs("perfring: out of memory\n", stderr);
		return;
	}
	perfring_escape(&measured, text, (size_t)size, NULL);
	end = line = calloc((size_t)measured.size + 1, 1);
	if (line)
		perfring_escape(&out, text, (size_t)size, NULL);
	fprintf(stderr, "perfring: %s\n", line ? line : "out of memory");
	free(line);
	free(text);
}

void say(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	say_list(format, values);
	va_end(values);
}

void die(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	say_list(format, values);
	va_end(values);
	exit(EXIT_FAILURE);
}

void usage_error(const struct arguments *arguments, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	say_list(format, values);
	va_end(values);
	if (arguments->verb)
		fprintf(stderr, "Try 'perfring %s --help'.\n", arguments->verb->name);
	else
		fputs("Try 'perfring --help'.\n", stderr);
	exit(EXIT_USAGE);
}

void die_if_filtered(void)
{
	struct perfring_diagnosis diagnosis = { 0 };

	if (PERFRING_CONFIG_DOCTOR && perfring_doctor_try_filter(&diagnosis))
		die("%s", diagnosis.text);
}

void *allocated(void *memory)
{
	if (!memory)
		die("out of memory");
	return memory;
}

void *resized(void *items, size_t count, size_t size)
{
	return allocated(count <= SIZE_MAX / size ? realloc(items, count * size) : NULL);
}

void *reserve_up_to(size_t *size)
{
	const size_t least = 1 << 20;

	for (; *size >= least; *size /= 2) {
		char *memory = mmap(NULL, 2 * *size, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		if (memory != MAP_FAILED) {
			munmap(memory + *size, *size);
			madvise(memory, *size, MADV_NOHUGEPAGE);
			return memory;
		}
	}
	die("out of memory");
}

void print_and_exit(const char *text)
{
	if (fputs(text, stdout) < 0 || fflush(stdout))
		die("cannot write to standard output: %s", strerror(errno));
	exit(EXIT_SUCCESS);
}

struct size_text size_text(uint64_t bytes)
{
	static const char prefixes[] = "KMGTPE";
	const char *prefix = prefixes;
	double amount = (double)bytes / 1024;
	struct size_text size;

	for (; amount >= 1024; prefix++)
		amount /= 1024;
	if (bytes < 1024)
		snprintf(size.text, sizeof(size.text), "%" PRIu64 " bytes", bytes);
	else
		snprintf(size.text, sizeof(size.text), "%.1f %ciB", amount, *prefix);
	return size;
}
