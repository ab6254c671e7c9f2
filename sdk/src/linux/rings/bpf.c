/* SPDX-License-Identifier: MIT */
/* Maps a BPF ring buffer. The numbers are spelled out, as a toolchain's headers may predate it. */
#include <perfring/bpf_ring.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/compat.h"

#define OBJ_GET_INFO_BY_FD 15
#define MAP_TYPE_RINGBUF 27U
#define MAP_OVERWRITES (1U << 19)

struct map_info {
	uint32_t type, id, key_size, value_size, max_entries, flags;
};

static int get_info(int fd, struct map_info *info)
{
	const struct {
		uint32_t fd, size;
		uint64_t info;
	} request = { (uint32_t)fd, sizeof(*info), (uintptr_t)info };

	return syscall(SYS_bpf, OBJ_GET_INFO_BY_FD, &request, sizeof(request)) ? -errno : 0;
}

/* Under PER_LINUX32, a 64-bit kernel gives a 32-bit machine's name. */
static bool kernel_is_narrow(void)
{
	struct utsname names;

	return !uname(&names) && !strstr(names.machine, "64") &&
	       strcmp(names.machine, "s390x") != 0 &&
	       (personality(0xffffffff) & PER_MASK) != PER_LINUX32;
}

/* The producer's page, and the data twice. */
static size_t read_only_size(size_t page_size, uint32_t size)
{
	return page_size + 2 * (size_t)size;
}

int perfring_bpf_ring_open(struct perfring_bpf_ring *ring, int map_fd)
{
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	struct map_info info = { 0 };
	uint8_t *consumer, *producer;
	int error = get_info(map_fd, &info);

	if (error)
		return error;
	if (info.type != MAP_TYPE_RINGBUF)
		return -EINVAL;
	if (info.flags & MAP_OVERWRITES)
		return -EOPNOTSUPP;
	if (info.max_entries > PERFRING_RING_SIZE_MAX)
		return -E2BIG;

	consumer = mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_SHARED, map_fd, 0);
	if (consumer == MAP_FAILED)
		return -errno;
	producer = mmap(NULL, read_only_size(page_size, info.max_entries), PROT_READ, MAP_SHARED,
			map_fd, (off_t)page_size);
	if (producer == MAP_FAILED) {
		error = -errno;
		goto unmap_consumer;
	}
	error = perfring_bpf_ring_init(
		ring, &(struct perfring_bpf_memory){
			      consumer, producer, producer + page_size, info.max_entries,
			      PERFRING_BPF_MAY_SHIFT && kernel_is_narrow() });
	if (!error)
		return 0;

	munmap(producer, read_only_size(page_size, info.max_entries));
unmap_consumer:
	munmap(consumer, page_size);
	return error;
}

void perfring_bpf_ring_close(struct perfring_bpf_ring *ring)
{
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);

	munmap((void *)ring->producer, read_only_size(page_size, ring->size));
	munmap(ring->consumer, page_size);
}
