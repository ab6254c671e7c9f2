/* SPDX-License-Identifier: MIT */
/*
 * Reads an image's code, and keeps what it has read in the pool, so that code which is sampled
 * again costs no system call. Those blocks take only room that no table wants.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/procfs.h"
#include "symbol/unwind/state.h"

#define BLOCK_SIZE_MIN 4096U
#define BLOCK_SIZE_MAX 65536U
#define BLOCKS_IN_POOL_MIN 64U
/* Blocks overlap, so that each instruction lies whole in the one where it starts. */
#define OVERLAP 4U

struct perfring_code_block {
	struct perfring_code_block *next; /* by last use */
	struct perfring_section_copy copy;
	uint8_t bytes[];
};

static bool is_same_file(const struct stat *file, const struct stat *other)
{
	return file->st_dev == other->st_dev && file->st_ino == other->st_ino &&
	       file->st_size == other->st_size && file->st_mtime == other->st_mtime;
}

/* Look first, as opening a device can have effects; and again, as it may just be replaced. */
static int open_same_file(const struct perfring_tables *tables, const char *path)
{
	struct stat status;
	int fd;

	if (stat(path, &status) || !is_same_file(&status, &tables->file))
		return -1;
	fd = perfring_open_at(AT_FDCWD, path);
	if (fd < 0 || (!fstat(fd, &status) && is_same_file(&status, &tables->file)))
		return fd;
	close(fd);
	return -1;
}

/* No descriptor is kept between rules. The path may be under an exited process's root. */
static bool open_file(struct perfring_site *site)
{
	const struct perfring_tables *tables = site->tables;
	int fd;

	if (site->tried_file)
		return site->file.fd >= 0;
	if (!tables->path || !perfring_may_read(site->state))
		return false;
	site->tried_file = true;
	fd = open_same_file(tables, tables->path);
	if (fd < 0)
		fd = open_same_file(tables, site->image->path);
	site->file.fd = -1;
	if (fd >= 0)
		perfring_fd_source_init(&site->file, fd);
	return fd >= 0;
}

void perfring_site_close(struct perfring_site *site)
{
	if (site->tried_file && site->file.fd >= 0)
		close(site->file.fd);
}

const struct perfring_segment *perfring_segment_at(const struct perfring_tables *tables,
						   uint64_t address)
{
	for (size_t i = 0; i < PERFRING_SEGMENTS_MAX; i++)
		if (address - tables->segments[i].address < tables->segments[i].size)
			return &tables->segments[i];
	return NULL;
}

void perfring_code_free(struct perfring_pool *pool, struct perfring_tables *tables)
{
	while (tables->code) {
		struct perfring_code_block *block = tables->code;

		tables->code = block->next;
		perfring_pool_give(pool, block);
	}
}

bool perfring_code_evict(struct perfring_unwinding *state)
{
	struct perfring_tables *tables = state->oldest;

	while (tables && !tables->code)
		tables = tables->newer;
	if (tables)
		perfring_code_free(&state->pool, tables);
	return tables;
}

static uint32_t block_size_of(const struct perfring_unwinding *state)
{
	uint32_t size = BLOCK_SIZE_MAX;

	while (size > BLOCK_SIZE_MIN && size > state->pool_size / BLOCKS_IN_POOL_MIN)
		size /= 2;
	return size;
}

/* To push other code out is paid from the allowance, as a second reading of tables is. */
static struct perfring_code_block *take_block(struct perfring_unwinding *state, uint32_t size)
{
	struct perfring_code_block *block;

	while (!(block = perfring_pool_take(&state->pool, sizeof(*block) + size + OVERLAP)) &&
	       state->allowance > PERFRING_ALLOWANCE_MAX / 2 && perfring_code_evict(state))
		state->allowance -= (int64_t)size * BLOCKS_IN_POOL_MIN;
	return block;
}

/* The part of the segment that has the address, if that is cut into parts of this size. */
static struct perfring_section_copy read_part(struct perfring_site *site,
					      const struct perfring_segment *segment,
					      uint64_t address, uint32_t size, uint8_t *bytes)
{
	const uint64_t start = (address - segment->address) & ~(uint64_t)(size - 1);
	const uint64_t offset = segment->offset + start, file_size = site->file.source.size;

	size = (uint32_t)MIN(size + OVERLAP, segment->size - start);
	size = offset < file_size ? (uint32_t)MIN(size, file_size - offset) : 0;
	if (address - segment->address - start >= size ||
	    !perfring_read_fully(&site->file.source, offset, bytes, size))
		return (struct perfring_section_copy){ 0 };
	return (struct perfring_section_copy){ bytes, size, segment->address + start };
}

static bool starts_in(const struct perfring_section_copy *copy, uint64_t address, uint32_t size)
{
	return address - copy->address < MIN(copy->size, size);
}

static struct perfring_section_copy
code_from_file(struct perfring_site *site, const struct perfring_segment *segment, uint64_t address)
{
	const uint32_t size = block_size_of(site->state);
	struct perfring_code_block **link = &site->tables->code, *block;

	while (*link && !starts_in(&(*link)->copy, address, size))
		link = &(*link)->next;
	block = *link;
	if (block) {
		*link = block->next;
	} else if (starts_in(&site->window, address, PERFRING_CODE_WINDOW)) {
		return site->window;
	} else if (!open_file(site)) {
		return (struct perfring_section_copy){ 0 };
	} else if ((block = take_block(site->state, size))) {
		block->copy = read_part(site, segment, address, size, block->bytes);
	} else {
		site->window =
			read_part(site, segment, address, PERFRING_CODE_WINDOW, site->window_bytes);
		return site->window;
	}
	if (!block->copy.size) {
		perfring_pool_give(&site->state->pool, block);
		return (struct perfring_section_copy){ 0 };
	}
	block->next = site->tables->code;
	site->tables->code = block;
	return block->copy;
}

struct perfring_section_copy perfring_code_around(struct perfring_site *site, uint64_t address)
{
	const struct perfring_segment *segment = perfring_segment_at(site->tables, address);
	const struct perfring_section_copy *whole = &site->tables->whole;

	if (!segment || !site->tables->has_offsets)
		return (struct perfring_section_copy){ 0 };
	if (!whole->bytes)
		return code_from_file(site, segment, address);
	if (segment->offset > whole->size ||
	    address - segment->address >= whole->size - segment->offset)
		return (struct perfring_section_copy){ 0 };
	return (struct perfring_section_copy){
		whole->bytes + segment->offset,
		(uint32_t)MIN(segment->size, whole->size - segment->offset), segment->address
	};
}

bool perfring_read_code(struct perfring_site *site, uint64_t address, void *copy, size_t size)
{
	for (size_t done = 0; done < size;) {
		const struct perfring_section_copy code =
			perfring_code_around(site, address + done);
		const size_t offset = (size_t)(address + done - code.address);

		/* A pattern may be asked for at the very end of the code. */
		if (!code.size) {
			memset((uint8_t *)copy + done, 0, size - done);
			return done && !perfring_segment_at(site->tables, address + done);
		}
		const size_t part = MIN(size - done, code.size - offset);

		memcpy((uint8_t *)copy + done, code.bytes + offset, part);
		done += part;
	}
	return true;
}
