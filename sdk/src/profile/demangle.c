/* SPDX-License-Identifier: MIT */
/*
 * A function's symbol is its name and then its types. The name alone is a symbol too, as a variable
 * would have it, so the shortest start that demangles is the name: no C++ has to be parsed here.
 */
#include <perfring/lines.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* libstdc++ takes no longer one. */
#define MANGLED_MAX 1024U
#define EXPANSION_MAX (1U << 24)

/* NOLINTNEXTLINE(readability-redundant-declaration): <cxxabi.h> is not C. */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

#define NO_REFERENCE 0U
#define ANY_PART UINT32_MAX

/* "S_", "S0_" and so on repeat the first, second... part of a name; "T_" and its like, any part. */
static uint32_t reference_at(const char *text)
{
	const size_t digits = strspn(text + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	unsigned long number;

	if ((text[0] != 'S' && text[0] != 'T') || text[1 + digits] != '_')
		return NO_REFERENCE;
	if (text[0] == 'T')
		return ANY_PART;
	number = strtoul(text + 1, NULL, 36);
	return digits ? 2 + (uint32_t)(number < MANGLED_MAX ? number : MANGLED_MAX) : 1;
}

/*
 * Parts that repeat each other can make terabytes of 200 bytes, and __cxa_demangle() has no limit.
 * A part is at worst all that lies before it, with what that repeats of earlier parts. Returns how
 * many bytes of the name are sure to stay small.
 */
static size_t harmless_length(const char *name, size_t length)
{
	struct {
		uint32_t part, size;
	} references[MANGLED_MAX];
	uint32_t count = 0, total = 0;

	for (uint32_t at = 0; at < length; at++) {
		const uint32_t part = reference_at(name + at);
		uint32_t size = at;

		if (part == NO_REFERENCE)
			continue;
		for (uint32_t i = 0; i < count; i++)
			if (references[i].part < part || references[i].part == ANY_PART ||
			    part == ANY_PART)
				size += references[i].size;
		total += size;
		if (total > EXPANSION_MAX)
			return at;
		references[count].part = part;
		references[count++].size = size;
	}
	return length;
}

static char *demangle_start(const char *name, size_t length)
{
	char start[MANGLED_MAX + 1];
	int status;

	memcpy(start, name, length);
	start[length] = '\0';
	return __cxa_demangle(start, NULL, NULL, &status);
}

/* Those of a member function belong to its parameters. */
static char *without_qualifiers(char *name)
{
	static const char *const qualifiers[] = { " &&", " &", " restrict", " volatile", " const" };
	size_t length = strlen(name);

	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(qualifiers); i++) {
		const size_t size = strlen(qualifiers[i]);

		if (length > size && !strcmp(name + length - size, qualifiers[i]))
			name[length -= size] = '\0';
	}
	return name;
}

static char *demangle_name(const char *name, size_t length)
{
	const size_t limit = harmless_length(name, length < MANGLED_MAX ? length : MANGLED_MAX);

	/* Thunks, tables and guards name what they are for in full. */
	if (name[2] == 'T' || name[2] == 'G')
		return limit == length ? demangle_start(name, length) : NULL;
	for (size_t end = 3; end <= limit; end++) {
		char *demangled;

		/* A nested name ends in E. Template arguments and tags go on with any other. */
		if (name[2] == 'N' ? name[end - 1] != 'E' : name[end] == 'I' || name[end] == 'B')
			continue;
		demangled = demangle_start(name, end);
		if (demangled)
			return without_qualifiers(demangled);
	}
	return NULL;
}

char *perfring_demangle(const char *name)
{
	const char *suffix;
	char *demangled, *whole;

	if (strncmp(name, "_Z", 2) != 0)
		return NULL;
	/* As in perf, a clone such as .cold goes by its function's name, and @plt stays. */
	suffix = strchr(name, '@');
	demangled =
		demangle_name(name, strcspn(name, name[2] == 'T' || name[2] == 'G' ? ".@" : "@"));
	if (!demangled || !suffix)
		return demangled;
	if (asprintf(&whole, "%s%s", demangled, suffix) < 0)
		whole = NULL;
	free(demangled);
	return whole;
}
