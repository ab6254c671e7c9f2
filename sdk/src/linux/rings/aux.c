/* SPDX-License-Identifier: MIT */
/* Maps an event's AUX area. */
#include <perfring/aux_ring.h>
#include <sys/mman.h>
#include <unistd.h>

int perfring_aux_ring_open(struct perfring_aux_ring *ring, int event_fd, void *mapping,
			   size_t mapping_size, size_t size, enum perfring_aux_mode mode)
{
	const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	/* To the kernel, a reader that cannot write wants snapshots. */
	const int access = mode == PERFRING_AUX_SNAPSHOT ? PROT_READ : PROT_READ | PROT_WRITE;
	struct perfring_ring_control *control = mapping;
	void *area;

	if (!perfring_aux_size_is_valid(size) || !mapping_size ||
	    (size | mapping_size | (uintptr_t)mapping) % page_size)
		return -EINVAL;
	control->aux_offset = mapping_size;
	control->aux_size = size;
	area = mmap(NULL, size, access, MAP_SHARED, event_fd, (off_t)mapping_size);
	if (area == MAP_FAILED)
		return -errno;
	return perfring_aux_ring_init(ring, control, area, size, mode);
}

void perfring_aux_ring_close(struct perfring_aux_ring *ring)
{
	munmap((void *)ring->data, ring->size);
}
