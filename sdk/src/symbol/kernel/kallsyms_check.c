/* SPDX-License-Identifier: MIT */
/* A kallsyms has no build id. This tells another kernel's from that of another boot. */
#include "symbol/search.h"

#define ANOTHER_KERNELS "it is another kernel's: "
#define MISFITS_THE_MAP ANOTHER_KERNELS "its addresses do not fit the recorded map"

/* The most that lies between _text and _stext on arm64. */
#define ARM64_HEAD_SIZE 0x10000U

/* The map's offset is kernel_symbol's recorded address. KASLR moves a kernel by whole pages. */
const char *perfring_check_anchor(const struct perfring_machine_state *state, uint64_t listed_at)
{
	const uint64_t recorded_at = state->kernel.map.offset;

	if (!recorded_at || !state->kernel_symbol[0])
		return NULL;
	if (!listed_at)
		return "it lacks the symbol that tells where the kernel lay";
	return (listed_at - recorded_at) & PERFRING_PAGE_MASK_MIN ? MISFITS_THE_MAP : NULL;
}

/* A recorder's map holds all the code, and ends at a symbol unless it ends with a page. */
static const char *check_map(const struct perfring_map *map,
			     const struct perfring_kernel_extent *extent, bool *verified)
{
	const uint64_t size = map->end - map->offset;
	const bool ends_at_symbol = ((map->end + 1) & PERFRING_PAGE_MASK_MIN) > 1;

	*verified = extent->has_end_of_map && ends_at_symbol;
	if ((extent->end_of_code && extent->end_of_code - extent->anchor > size) ||
	    (ends_at_symbol && !extent->has_end_of_map && extent->highest - extent->anchor > size))
		return MISFITS_THE_MAP;
	return NULL;
}

static bool spans(const struct perfring_kernel_extent *extent, uint64_t end, uint64_t size)
{
	return end && (end - size == extent->text || end - size == extent->stext);
}

/*
 * "Kernel code" in /proc/iomem starts at _text, but on arm64 since 5.11 at _stext. It ends at
 * _etext, but on Arm and arm64 at __init_begin. Arm's kallsyms seldom lists either end.
 */
static bool contradicts_size(enum perfring_arch arch, const struct perfring_kernel_extent *extent,
			     uint64_t size)
{
	switch (perfring_arch_for_abi(arch, PERFRING_ABI_64)) {
	case PERFRING_ARCH_X86_64:
	case PERFRING_ARCH_RISCV64:
	case PERFRING_ARCH_S390:
		return extent->text && extent->end_of_code;
	default:
		return arch == PERFRING_ARCH_ARM64 && extent->init_begin && extent->stext &&
		       (extent->text ||
			size - (extent->init_begin - extent->stext) > ARM64_HEAD_SIZE);
	}
}

static const char *check_mark(const struct perfring_machine_state *state,
			      const struct perfring_kernel_extent *extent, bool *verified)
{
	const uint64_t size = state->kernel_mark.number, offset = state->kernel_mark.minor;

	/* A copy that was cut short may end before that function. */
	if (extent->marked ? extent->marked - extent->anchor != offset
			   : extent->highest - extent->anchor > offset)
		return ANOTHER_KERNELS "its first functions are not where the recording has them";
	*verified =
		spans(extent, extent->end_of_code, size) || spans(extent, extent->init_begin, size);
	if (size && !*verified && contradicts_size(state->arch, extent, size))
		return ANOTHER_KERNELS "its code is not of the recorded size";
	*verified &= size != 0;
	return NULL;
}

const char *perfring_check_kallsyms(const struct perfring_machine_state *state,
				    const struct perfring_kernel_extent *extent, bool *verified)
{
	const char *fault = NULL;

	*verified = false;
	if (state->kernel.map.offset && extent->anchor) {
		fault = check_map(&state->kernel.map, extent, verified);
		if (!fault && state->kernel_mark.generation)
			fault = check_mark(state, extent, verified);
	}
	return fault ? fault : perfring_check_anchor(state, extent->anchor);
}
