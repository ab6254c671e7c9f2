/* SPDX-License-Identifier: MIT */
#include "linux/targets/kernel_map.h"

#include <stdio.h>
#include <string.h>

#include "base/map_marks.h"
#include "base/procfs.h"
#include "linux/targets/build_id.h"

/* Reading all of kallsyms would cost more than most recordings. This is a fiftieth of it. */
#define LINES_READ 2048

/* "  01000000-023fbb1f : Kernel code". Only root is shown more than zeros. */
static uint64_t find_code_size(void *buffer, size_t size)
{
	struct perfring_scan scan =
		perfring_scan_open(perfring_open_path("/proc/iomem"), buffer, size);
	uint64_t code_size = 0;

	for (char *line; (line = perfring_scan_line(&scan));) {
		const uint64_t first = perfring_take_proc_number(&line, 16);
		const uint64_t last = perfring_take_proc_number(&line, 16);

		if (last && !strcmp(line, ": Kernel code"))
			code_size = last + 1 - first;
	}
	perfring_scan_close(&scan);
	return code_size;
}

struct perfring_kernel_map perfring_find_kernel(void *buffer, size_t size)
{
	struct perfring_scan scan =
		perfring_scan_open(perfring_open_path("/proc/kallsyms"), buffer, size);
	struct perfring_kernel_map kernel = { 0 };
	char *line;

	for (int left = LINES_READ; left && (line = perfring_scan_line(&scan));
	     left -= !!kernel.name) {
		const uint64_t address = perfring_take_proc_number(&line, 16);

		if (!kernel.name) {
			if (!strcmp(line, "T _text"))
				kernel.name = "[kernel.kallsyms]_text";
			else if (!strcmp(line, "T _stext"))
				kernel.name = "[kernel.kallsyms]_stext";
			kernel.start = kernel.name ? address : 0;
		} else if (!kernel.start) {
			break;
		} else if (line[0] == 'T' && line[1]) {
			kernel.mark.minor = (uint32_t)(address - kernel.start);
			kernel.mark.generation = perfring_marked(PERFRING_MARK_KERNEL,
								 perfring_mark_hash_name(line + 2));
		}
	}
	perfring_scan_close(&scan);
	kernel.end = kernel.start > UINT32_MAX ? UINT64_MAX : UINT32_MAX;
	kernel.mark.number = find_code_size(buffer, size);
	return kernel;
}

/* "name size users dependents state 0xaddress". */
bool perfring_parse_module_line(char *line, struct perfring_record_mmap2 *map,
				struct perfring_kernel_map *kernel)
{
	char *size = strchr(line, ' '), *address = strstr(line, " 0x");

	map->addr = address ? perfring_take_proc_number(&address, 16) : 0;
	if (!map->addr)
		return false;
	*size++ = '\0';
	map->len = perfring_take_proc_number(&size, 10);
	if (map->addr > kernel->start && map->addr < kernel->end)
		kernel->end = map->addr;
	perfring_build_id_from_notes(
		map, perfring_open_path("/sys/module/%s/notes/.note.gnu.build-id", line));
	(void)snprintf(map->filename, 80, "[%s]", line);
	return true;
}
