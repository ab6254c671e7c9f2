/* SPDX-License-Identifier: MIT */
/*
 * Records itself with io_uring, and steps on a thread that a seccomp filter forbids to wait or to
 * touch a file. Prints the longest step's CPU time in microseconds, and the number of steps.
 *
 * Usage: sdk_steps MODE FILE WORK_MS [TICK_MS]. See choose() for the modes.
 */
#include <dlfcn.h>
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <perfring/compressor.h>
#include <perfring/layout.h>
#include <perfring/linux_stamp.h>
#include <perfring/recorder.h>
#include <perfring/series.h>
#include <perfring/unwinder.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "programs/spin.h"

#define FDS_MAX 128U
#define FILES 3U
#define LATE_NS 250000000
#define EMITTER_RING_SIZE (256UL * 1024)
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

#define FRAME_FIELDS(FIELD, ARRAY) FIELD(uint32_t, number)
PERFRING_LAYOUT(steps, frame, 1, FRAME_FIELDS)

static struct perfring_recorder recorder;
static struct perfring_recorder_options options = { .write_method = PERFRING_WRITE_URING };
static struct perfring_emitter emitter;
static bool is_late; /* it lets the rings fill up between steps */
static atomic_uint files;
static atomic_long longest_ns, steps;
static atomic_int last_result = 1;

static struct sock_filter code[64 + 2 * FDS_MAX];
static unsigned short code_size;

static void load(size_t offset)
{
	code[code_size++] =
		(struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset);
}

static void answer(uint32_t value, uint32_t action, bool if_equal)
{
	code[code_size++] =
		(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, !if_equal, if_equal);
	code[code_size++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
}

static bool is_no_file(unsigned int fd)
{
	char path[32], target[64] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%u", fd);
	return readlink(path, target, sizeof(target) - 1) > 0 &&
	       (strstr(target, "[eventfd]") || strstr(target, "[timerfd]"));
}

static void tell_of_call(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)context;
	/* It cannot print. */
	_exit(info->si_syscall % 250 + 3);
}

/* ppoll is this program's own. Reads and writes are allowed only on the descriptors that wake. */
static void forbid_waiting(void)
{
	static const uint32_t allowed[] = {
		SYS_ppoll,	SYS_epoll_pwait,     SYS_epoll_ctl,    SYS_getpid,
		SYS_geteuid,	SYS_ioctl,	     SYS_exit_group,   SYS_clock_gettime,
#ifdef SYS_epoll_wait
		SYS_epoll_wait,
#endif
#ifdef SYS_geteuid32
		SYS_geteuid32,	SYS_clock_gettime64, SYS_ppoll_time64,
#endif
	};

	load(offsetof(struct seccomp_data, nr));
	for (size_t i = 0; i < COUNT_OF(allowed); i++)
		answer(allowed[i], SECCOMP_RET_ALLOW, true);
	code[code_size++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 2, 0);
	answer(SYS_write, SECCOMP_RET_TRAP, false);
	load(offsetof(struct seccomp_data, args) +
	     (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0));
	for (unsigned int fd = 0; fd < FDS_MAX; fd++)
		if (is_no_file(fd))
			answer(fd, SECCOMP_RET_ALLOW, true);
	code[code_size++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP);

	sigaction(SIGSYS,
		  &(struct sigaction){ .sa_sigaction = tell_of_call, .sa_flags = SA_SIGINFO },
		  NULL);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ code_size, code }))
		err(1, "seccomp");
}

static long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (long)(now.tv_sec % 2) * 1000000000 + now.tv_nsec;
}

/* The filter would not let it end, so it stays until the program does. */
static void *keep_stepping(void *unused)
{
	struct pollfd due = { .fd = perfring_recorder_fd(&recorder), .events = POLLIN };
	int result;

	forbid_waiting();
	do {
		long ns;

		if (is_late)
			ppoll(NULL, 0, &(struct timespec){ .tv_nsec = LATE_NS }, NULL);
		ppoll(&due, 1, NULL, NULL);
		ns = cpu_ns();
		result = perfring_recorder_step(&recorder);
		ns = cpu_ns() - ns;
		ns += ns < 0 ? 2000000000 : 0;
		if (ns > longest_ns)
			longest_ns = ns;
		steps++;
	} while (result > 0);
	last_result = result;
	ppoll(NULL, 0, NULL, NULL);
	return unused;
}

static void count_file(const struct perfring_series_file *file, void *context)
{
	(void)file;
	(void)context;
	files++;
}

static int use_series(bool is_flight)
{
	static char memory[PERFRING_SERIES_MEMORY(256, 2048, 256) + (1UL << 20)];
	static struct perfring_series series;

	options.series = &series;
	return (is_flight ? perfring_flight_init : perfring_rotation_init)(
		&series, &(struct perfring_series_options){ .max_files = 2, .on_file = count_file },
		memory, sizeof(memory));
}

static int use_unwinder(void)
{
	static char tables[PERFRING_UNWINDER_MEMORY(4 << 20)];
	static char memory[PERFRING_MACHINE_MEMORY(64, 512, 64)];
	static struct perfring_unwinder unwinder;
	static struct perfring_machine machine;

	options.machine = &machine;
	options.call_graph = PERFRING_CALL_GRAPH_UNWIND;
	return perfring_unwinder_init(&unwinder, NULL, tables, sizeof(tables)) ||
	       perfring_machine_init(&machine,
				     &(struct perfring_machine_options){ .unwinder = &unwinder },
				     memory, sizeof(memory));
}

static int use_compressor(void)
{
	static char memory[PERFRING_COMPRESSOR_MEMORY];
	static struct perfring_compressor compressor;

	options.compressor = &compressor;
	return perfring_compressor_init(&compressor, 0, memory, sizeof(memory));
}

static int use_emitter(void)
{
	static uint64_t memory[PERFRING_EMITTER_MEMORY(EMITTER_RING_SIZE, 128) / 8];
	static const struct perfring_layout *layouts[2];

	if (perfring_emitter_init(&emitter, EMITTER_RING_SIZE, memory, sizeof(memory)) < 0)
		return -1;
	emitter.stamp = perfring_linux_stamp;
	layouts[0] = steps_frame_layout();
	options.emitter = &emitter;
	options.layouts = layouts;
	return 0;
}

/* A mode may have several of these words. With none, it is a plain recording. */
static void choose(const char *mode)
{
	is_late = strstr(mode, "late");
	options.system_wide = strstr(mode, "system");
	if (strstr(mode, "copies"))
		options.call_graph = PERFRING_CALL_GRAPH_DWARF;
	if ((strstr(mode, "rotation") && use_series(false)) ||
	    (strstr(mode, "flight") && use_series(true)) ||
	    (strstr(mode, "unwind") && use_unwinder()) ||
	    (strstr(mode, "compress") && use_compressor()) ||
	    (strstr(mode, "emitter") && use_emitter()))
		errx(1, "cannot set %s up", mode);
}

/* The work is in a library that the recorder has not seen at its start. */
__attribute__((noinline)) static void work_in_a_new_library(long ms, bool until_files)
{
	void *library = dlopen("libm.so.6", RTLD_NOW);
	const long end = thread_cpu_ms() + ms;
	double (*bessel)(int order, double x) = NULL;
	unsigned int triggers = 0;

	if (library)
		*(void **)&bessel = dlsym(library, "jn");
	for (uint32_t frame = 0;
	     last_result > 0 && (thread_cpu_ms() < end || (until_files && files < FILES));
	     frame++) {
		for (int i = 0; bessel && i < 10; i++)
			bessel(2000, 3000.0 + frame);
		if (options.emitter)
			steps_frame_emit(&emitter, &(struct steps_frame){ frame });
		if (until_files && triggers == files &&
		    thread_cpu_ms() > end - ms + ms * (long)(triggers + 1) / (long)(FILES + 1)) {
			perfring_recorder_trigger(&recorder);
			triggers++;
		}
	}
}

int main(int argc, char **argv)
{
	const size_t size = PERFRING_RECORDER_MEMORY(perfring_cpu_count(), 4, 4) +
			    PERFRING_TRACING_MEMORY(0, 1, 1);
	static void *memory;
	pthread_t stepper;

	if (argc < 4)
		errx(2, "usage: sdk_steps MODE FILE WORK_MS [TICK_MS]");
	choose(argv[1]);
	options.path = argv[2];
	if (argc > 4)
		options.flush_interval_ms = options.checkpoint_interval_ms =
			(uint32_t)strtoul(argv[4], NULL, 10);
	memory = malloc(size);
	if (!memory || perfring_recorder_start(&recorder, &options, memory, size))
		errx(1, "%s", recorder.diagnosis.text);
	if (pthread_create(&stepper, NULL, keep_stepping, NULL))
		errx(1, "cannot start a thread");

	work_in_a_new_library(strtol(argv[3], NULL, 10), options.series);
	/* A guest's test unplugs a CPU meanwhile, and ends the input. */
	if (options.system_wide)
		getchar();
	perfring_recorder_stop(&recorder);
	while (last_result > 0)
		usleep(1000);
	if (perfring_recorder_finish(&recorder) || last_result)
		errx(1, "%s", recorder.diagnosis.text);
	printf("%ld %ld\n", longest_ns / 1000, (long)steps);
	return 0;
}
