/* SPDX-License-Identifier: MIT */
/*
 * Prints an invented recording in pipe form, with switch records. Usage: busy_machine PROCESSES
 *
 * That many servers run throughout, each with a name, a program, threads and stacks of its own.
 * Meanwhile as many jobs come and go, each a new build of the program at one path. Half of
 * those get the inode of an earlier one.
 */
#include <err.h>
#include <perfring/sample.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define THREADS 4
#define TURNS 8 /* for each of a server's threads; a job has one */
#define FIRST_PID 100
#define CODE 0x400000U
#define CODE_SIZE 0x10000U

struct task {
	uint32_t pid, tid;
};

static uint64_t now = 1;

static void put(const void *bytes, size_t size)
{
	if (fwrite(bytes, 1, size, stdout) != size)
		err(1, "cannot write");
}

/* The body starts with room for the header. */
static void put_record(uint32_t type, uint16_t misc, struct task task, const void *body,
		       size_t size, const char *text)
{
	char padded[32] = "";
	const struct {
		struct task task;
		uint64_t time;
	} trailer = { task, now += 1000 };
	const size_t text_size = text ? sizeof(padded) : 0;
	const struct perfring_header header = { type, misc | PERFRING_MODE_USER,
						(uint16_t)(size + text_size + sizeof(trailer)) };

	snprintf(padded, sizeof(padded), "%s", text ? text : "");
	put(&header, sizeof(header));
	put((const char *)body + sizeof(header), size - sizeof(header));
	put(padded, text_size);
	put(&trailer, sizeof(trailer));
}

static void fork_or_exit(uint32_t type, struct task task)
{
	const uint32_t parent = task.pid == task.tid ? 1 : task.pid;
	const struct perfring_record_task record = {
		.pid = task.pid, .ppid = parent, .tid = task.tid, .ptid = parent, .time = now
	};

	put_record(type, 0, task, &record, sizeof(record), NULL);
}

static void start_process(uint32_t pid, const char *path)
{
	const struct task task = { pid, pid };
	const struct perfring_record_comm comm = { .pid = pid, .tid = pid };
	const struct perfring_record_mmap2 map = { .pid = pid,
						   .tid = pid,
						   .addr = CODE,
						   .len = CODE_SIZE,
						   .inode = { .number = pid % 2 ? 1 : pid,
							      .generation = pid },
						   .prot = PROT_READ | PROT_EXEC };

	fork_or_exit(PERFRING_RECORD_FORK, task);
	put_record(PERFRING_RECORD_COMM, PERFRING_MISC_COMM_EXEC, task, &comm, sizeof(comm),
		   strrchr(path, '/') + 1);
	put_record(PERFRING_RECORD_MMAP2, 0, task, &map, sizeof(map), path);
}

/* The task comes onto the CPU, and is sampled as it leaves. */
static void run(struct task task, uint32_t turn)
{
	static const struct perfring_header empty, round = { PERFRING_RECORD_FINISHED_ROUND, 0, 8 };
	const uint64_t ip = CODE + 16 * turn;
	const struct {
		struct perfring_header header;
		uint64_t ip;
		struct task task;
		uint64_t time, depth, callchain[4];
	} sample = {
		{ PERFRING_RECORD_SAMPLE, PERFRING_MODE_USER, sizeof(sample) },
		ip,
		task,
		now + 1500,
		4,
		{ PERFRING_CONTEXT_USER, ip, CODE + 0x1000 + task.tid % THREADS * 16,
		  CODE + 0x2000 },
	};

	put_record(PERFRING_RECORD_SWITCH, 0, task, &empty, sizeof(empty), NULL);
	put(&sample, sizeof(sample));
	put_record(PERFRING_RECORD_SWITCH, PERFRING_MISC_SWITCH_OUT, task, &empty, sizeof(empty),
		   NULL);
	if (task.tid % 256 == 0)
		put(&round, sizeof(round));
}

static void put_start(void)
{
	static const uint64_t file_header[] = { 0x32454c4946524550 /* PERFILE2 */, 16 };
	static const struct perfring_attr attr = {
		.type = PERFRING_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERFRING_SW_CONTEXT_SWITCHES,
		.sample_period = 1,
		.sample_type = PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID | PERFRING_SAMPLE_TIME |
			       PERFRING_SAMPLE_CALLCHAIN,
		.sample_id_all = true,
		.context_switch = true,
	};
	static const struct perfring_header header = { PERFRING_RECORD_ATTR, 0,
						       sizeof(header) + sizeof(attr) };

	put(file_header, sizeof(file_header));
	put(&header, sizeof(header));
	put(&attr, sizeof(attr));
}

int main(int argc, char **argv)
{
	const uint32_t count = argc == 2 ? (uint32_t)strtoul(argv[1], NULL, 10) : 0;
	const uint32_t first_job = FIRST_PID + count * THREADS;
	char path[32];

	if (!count)
		errx(2, "usage: busy_machine PROCESSES");
	put_start();
	for (uint32_t pid = FIRST_PID; pid < first_job; pid += THREADS) {
		snprintf(path, sizeof(path), "/srv/server%u", pid);
		start_process(pid, path);
		for (uint32_t tid = pid + 1; tid < pid + THREADS; tid++)
			fork_or_exit(PERFRING_RECORD_FORK, (struct task){ pid, tid });
	}
	for (uint32_t turn = 0; turn < TURNS; turn++) {
		for (uint32_t tid = FIRST_PID; tid < first_job; tid++)
			run((struct task){ tid - tid % THREADS, tid }, turn);
		for (uint32_t pid = first_job + turn; pid < first_job + count; pid += TURNS) {
			start_process(pid, "/build/job");
			run((struct task){ pid, pid }, 0);
			fork_or_exit(PERFRING_RECORD_EXIT, (struct task){ pid, pid });
		}
	}
	return fflush(stdout) != 0;
}
