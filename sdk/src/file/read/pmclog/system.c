/* SPDX-License-Identifier: MIT */
/* What a log tells of the machine that wrote it: its clock, its width and its arch. */
#include "file/read/fields.h"
#include "file/read/pmclog/pmclog.h"

void perfring_pmclog_set_clock(struct perfring_pmclog *log, const struct pmclog_entry *initialize)
{
	const bool swap = log->reading->swap;
	const uint8_t *data = initialize->data;
	const size_t size = initialize->size == INITIALIZE_I386 ? 4 : 8;
	uint64_t frequency, ns;

	if (log->old || initialize->size < INITIALIZE_I386)
		return;
	frequency = perfring_pmclog_number(log, data + 24, 8);
	if (!frequency || frequency > UINT64_MAX / NS_PER_SECOND)
		return;
	/* A 32-bit kernel's long is followed by padding. */
	ns = perfring_load(data + 32 + size, size, swap);
	if (ns >= NS_PER_SECOND)
		ns = perfring_load(data + 32 + size, 4, swap);
	log->tsc_frequency = frequency;
	log->start_tsc = perfring_load(data + 8, 8, swap);
	log->start_time = perfring_load(data + 32, size, swap) * NS_PER_SECOND + ns;
}

void perfring_pmclog_set_address_size(struct perfring_pmclog *log, uint32_t size)
{
	static const char arches[FAMILY_COUNT][2][8] = {
		[X86] = { "i386", "x86_64" },	  [XSCALE] = { "arm", "arm" },
		[MIPS] = { "mips", "mips64" },	  [POWERPC] = { "ppc", "ppc64" },
		[ARMV7] = { "armv7l", "armv7l" }, [ARMV8] = { "armv8l", "aarch64" },
	};
	const uint32_t family = log->cpu_type >> 8;

	log->address_size = size;
	if (size && family < FAMILY_COUNT && family != GENERIC)
		perfring_set_arch(log->reading, arches[family][size == 8]);
}
