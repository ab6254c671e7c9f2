/* SPDX-License-Identifier: MIT */
#include "support/live.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "support/guarded.h"
#include "support/permission.h"

#define NOBODY 65534

struct perfring_recorder live;
struct live_tally tally;

static char *pages;
static size_t page_size;

static int count_record(const struct perfring_record *record, const struct perfring_sample *sample,
			void *context)
{
	const uint64_t offset = sample->addr - (uintptr_t)pages;

	(void)context;
	tally.records[record->type]++;
	if (record->type == PERFRING_RECORD_LOST)
		tally.lost += record->lost->lost;
	if (record->type == PERFRING_RECORD_SAMPLE && offset < LIVE_PAGES * page_size)
		tally.hits[offset / page_size]++;
	return 0;
}

const struct perfring_handlers live_handlers = { .other = count_record };

struct perfring_recorder_options live_fault_options(void)
{
	page_size = (size_t)sysconf(_SC_PAGESIZE);
	if (pages)
		munmap(pages, LIVE_PAGES * page_size);
	pages = mmap(NULL, LIVE_PAGES * page_size, PROT_READ,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	ck_assert_ptr_ne(pages, MAP_FAILED);
	madvise(pages, LIVE_PAGES * page_size, MADV_NOHUGEPAGE);
	memset(&tally, 0, sizeof(tally));
	return (struct perfring_recorder_options){
		.events = "page-faults:u",
		.period = 1,
		.sample_fields = PERFRING_SAMPLE_ADDR,
		.handlers = &live_handlers,
	};
}

/* A read maps the zero page, so it costs no memory. */
__attribute__((no_sanitize("address"))) void live_touch(uint32_t first, uint32_t count)
{
	for (size_t page = first; page < first + count; page++)
		(void)*(volatile char *)&pages[page * page_size];
}

void live_assert_hits(uint32_t first, uint32_t count, uint32_t hits)
{
	for (uint32_t page = first; page < first + count; page++)
		if (tally.hits[page] != hits)
			ck_abort_msg("page %u has %u samples, not %u; %llu records were lost", page,
				     tally.hits[page], hits, (unsigned long long)tally.lost);
}

int live_try(const struct perfring_recorder_options *options)
{
	const size_t size = PERFRING_RECORDER_MEMORY(perfring_cpu_count(), 4096, 4);
	static void *memory;

	test_need_perf_events();
	if (!memory)
		memory = guarded_memory(size);
	return perfring_recorder_start(&live, options, memory, size);
}

void live_start(const struct perfring_recorder_options *options)
{
	const int error = live_try(options);

	ck_assert_msg(!error, "the start gives %d: %s", error, live.diagnosis.text);
}

void live_finish(void)
{
	const int error = perfring_recorder_finish(&live);

	ck_assert_msg(!error, "the finish gives %d: %s", error, live.diagnosis.text);
}

void live_assert_refused(const struct perfring_recorder_options *options, int error,
			 const char *cause)
{
	const uint32_t fds = live_open_fds();
	const int result = live_try(options);

	ck_assert_msg(result == error && strstr(live.diagnosis.text, cause),
		      "%d and '%s', not %d and '%s'", result, live.diagnosis.text, error, cause);
	ck_assert_uint_eq(live_open_fds(), fds);
	ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
	ck_assert_int_eq(perfring_recorder_finish(&live), 0);
}

bool live_is_due(int timeout_ms)
{
	struct pollfd due = { .fd = perfring_recorder_fd(&live), .events = POLLIN };

	return poll(&due, 1, timeout_ms) == 1;
}

/* With no parameters, a kernel that would allow a ring gets as far as EFAULT. */
void live_need_io_uring(void)
{
	if (syscall(SYS_io_uring_setup, 1, NULL) < 0 && errno != EFAULT)
		test_skip_optional("io_uring is refused: %s", strerror(errno));
}

void live_become_nobody(void)
{
	ck_assert_int_eq(geteuid() ? 0 : setuid(NOBODY), 0);
	prctl(PR_SET_DUMPABLE, 1);
	if (why_perf_events_are_refused())
		test_skip_optional("only root may sample here");
}

void live_build_core_pmus(int big_cpu, int little_cpu)
{
	char command[512];

	snprintf(command, sizeof(command),
		 "cd \"$FILE\" && mkdir -p big/events big/format && "
		 "echo config:0-15 >big/format/event && echo event=8 >big/events/retired && "
		 "cp -r big little && echo event=9 >big/events/wide && "
		 "echo %d >big/type && echo %d >little/type && "
		 "echo %d >big/cpus && echo %d >little/cpus",
		 LIVE_BIG_PMU, LIVE_LITTLE_PMU, big_cpu, little_cpu);
	live_shell(command, test_dir());
}

long live_sysctl(const char *name)
{
	return strtol(live_shell("cat \"/proc/sys/kernel/$FILE\"", name), NULL, 10);
}

bool live_find_ring(uint32_t index, struct live_ring *ring)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512], *dash;
	bool found = false;

	ck_assert_ptr_nonnull(maps);
	while (!found && fgets(line, sizeof(line), maps))
		found = strstr(line, "[perf_event]") && !index--;
	fclose(maps);
	if (found) {
		const uintptr_t start = strtoul(line, &dash, 16);

		ring->control = (void *)start; /* NOLINT(performance-no-int-to-ptr) */
		ring->size = strtoul(dash + 1, NULL, 16) - start - (size_t)sysconf(_SC_PAGESIZE);
	}
	return found;
}

uint32_t live_count_rings(size_t size)
{
	struct live_ring ring;
	uint32_t count = 0;

	for (uint32_t i = 0; live_find_ring(i, &ring); i++)
		count += !size || ring.size == size;
	return count;
}

bool live_rings_are_empty(void)
{
	struct live_ring ring;

	for (uint32_t i = 0; live_find_ring(i, &ring); i++)
		if ((uint32_t)ring.control->data_head != (uint32_t)ring.control->data_tail)
			return false;
	return true;
}

uint32_t live_open_fds(void)
{
	DIR *folder = opendir("/proc/self/fd");
	uint32_t count = 0;

	if (!folder)
		abort();
	while (readdir(folder))
		count++;
	closedir(folder);
	return count - 3; /* ".", ".." and the folder's own */
}

void live_set_limit(unsigned int resource, uint64_t soft)
{
	struct rlimit limit;

	ck_assert_int_eq(getrlimit(resource, &limit), 0);
	if (soft > limit.rlim_max)
		test_skip_optional("hard limit %u is below %llu", resource,
				   (unsigned long long)soft);
	limit.rlim_cur = soft;
	ck_assert_int_eq(setrlimit(resource, &limit), 0);
}

int live_fork(void)
{
	const int pid = fork();

	if (pid)
		ck_assert_int_gt(pid, 0);
	else
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

void live_assert_exits_well(int pid)
{
	int status;

	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	ck_assert_int_eq(status, 0);
}

struct toucher toucher_start(void)
{
	struct toucher toucher;
	int ends[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	toucher = (struct toucher){ live_fork(), ends[0] };
	if (!toucher.pid) {
		close(ends[0]);
		live_touch(LIVE_PAGES - 1, 1);
		for (uint32_t next = 0, count; read(ends[1], &count, sizeof(count)) > 0;
		     next += count) {
			live_touch(next, count);
			(void)!write(ends[1], "", 1);
		}
		_exit(0);
	}
	close(ends[1]);
	/* That touch and two turns of its loop fault in all of its code and data. */
	toucher_touch(&toucher, 0);
	toucher_touch(&toucher, 0);
	return toucher;
}

void toucher_touch(const struct toucher *toucher, uint32_t count)
{
	char done;

	ck_assert_int_eq(write(toucher->socket, &count, sizeof(count)), sizeof(count));
	ck_assert_int_eq(read(toucher->socket, &done, 1), 1);
}

const char *live_shell(const char *command, const char *path)
{
	static char output[16384];
	FILE *shell;

	setenv("FILE", path, 1);
	shell = popen(command, "re"); /* NOLINT(cert-env33-c): the command is a constant */
	ck_assert_ptr_nonnull(shell);
	output[fread(output, 1, sizeof(output) - 1, shell)] = '\0';
	pclose(shell);
	return output;
}

void live_need_perf(void)
{
	const char *perf = live_shell("bash -c '. ci/common.sh; printf %s \"$(find_perf)\"'", "");

	if (!*perf || setenv("PERF", perf, 1))
		test_skip("perf is not installed");
}

void live_assert_perf_agrees(const char *path)
{
	char expected[32];

	live_need_perf();
	(void)snprintf(expected, sizeof(expected), "%llu\n",
		       (unsigned long long)live.summary.samples);
	ck_assert_str_eq(
		live_shell("$PERF script -G -F tid -i \"$FILE\" 2>\"$FILE.err\" | wc -l", path),
		expected);
	if (!live.summary.lost)
		ck_assert_str_eq(live_shell("cat \"$FILE.err\"", path), "");
}
