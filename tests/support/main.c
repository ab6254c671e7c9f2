/* SPDX-License-Identifier: MIT */
#include <err.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "support/permission.h"
#include "support/test.h"

static char root_dir[PATH_MAX];

/* Check knows no skip: one ends its process as a pass would, and counts itself in shared memory. */
static int *skipped;

/*
 * Check makes a system call for each assertion that holds, to say where a later crash came. Under
 * emulation that is most of a test's time, so there the linker sends those calls here.
 */
void skip_mark_point(const char *file, int line) __asm__("__wrap__mark_point");
void skip_mark_point(const char *file, int line)
{
	(void)file;
	(void)line;
}

static _Noreturn void end_as_skipped(const char *reason)
{
	printf("skipped: %s: %s\n", tcase_name(), reason);
	fflush(stdout);
	++*skipped;
	_exit(0);
}

void test_skip(const char *format, ...)
{
	const char *ci = getenv("CI");
	char reason[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	ck_assert_msg(!ci || strcmp(ci, "true") != 0, "CI may not skip this: %s", reason);
	end_as_skipped(reason);
}

void test_skip_optional(const char *format, ...)
{
	char reason[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	end_as_skipped(reason);
}

void test_need_perf_events(void)
{
	const char *refusal = why_perf_events_are_refused();

	if (refusal)
		test_skip("%s", refusal);
}

const char *test_corpus(void)
{
	const char *corpus = getenv("PERFRING_CORPUS");

	if (!corpus || !*corpus)
		test_skip_optional("PERFRING_CORPUS is not set");
	return corpus;
}

const char *test_dir(void)
{
	static char *dir;

	if (!dir) {
		ck_assert_int_gt(asprintf(&dir, "%s/XXXXXX", root_dir), 0);
		ck_assert_ptr_nonnull(mkdtemp(dir));
	}
	return dir;
}

const char *test_path(const char *name)
{
	static char paths[64 * 1024];
	static size_t used;
	char *path = paths + used;

	used += (size_t)snprintf(path, sizeof(paths) - used, "%s/%s", test_dir(), name) + 1;
	ck_assert_uint_lt(used, sizeof(paths));
	return path;
}

Suite *test_suite_of(const char *name, const TTest *const tests[])
{
	Suite *suite = suite_create(name);
	TCase *cases = tcase_create(name);

	for (; *tests; tests++)
		tcase_add_test(cases, *tests);
	suite_add_tcase(suite, cases);
	return suite;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	(void)type;
	(void)walk;
	return remove(path);
}

int main(void)
{
	const char *tmp = getenv("TMPDIR");
	SRunner *runner;
	int failed, ran;

	skipped = mmap(NULL, sizeof(*skipped), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	snprintf(root_dir, sizeof(root_dir), "%s/perfring-test.XXXXXX", tmp && *tmp ? tmp : "/tmp");
	if (skipped == MAP_FAILED || !mkdtemp(root_dir))
		err(1, "cannot set up %s", root_dir);

	/* It only guards against a hang: no load and no sanitizer may reach it. */
	setenv("CK_DEFAULT_TIMEOUT", "240", 0);
	runner = srunner_create(test_suite());
	srunner_run_all(runner, CK_ENV);
	ran = srunner_ntests_run(runner);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);

	nftw(root_dir, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	printf("%d passed, %d failed, %d skipped\n", ran - failed - *skipped, failed, *skipped);
	return failed > 0;
}
