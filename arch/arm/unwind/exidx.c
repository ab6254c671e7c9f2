/* SPDX-License-Identifier: MIT */
#include "exidx.h"

#define ENTRY_SIZE 8U
#define CANNOT_UNWIND 1U
#define IS_COMPACT 0x80000000U
/* A personality routine's word, and at most 256 words of operations. */
#define EXTRA_SIZE_MAX (257U * 4)
#define FINISH 0xb0U

static uint32_t entry_count(const struct perfring_section_copy *exidx)
{
	return exidx->size / ENTRY_SIZE;
}

static uint32_t word_of(const struct perfring_section_copy *exidx, uint32_t entry, uint32_t which)
{
	return (uint32_t)perfring_little_endian(
		exidx->bytes + (size_t)entry * ENTRY_SIZE + 4UL * which, 4);
}

/* Both words of an entry point by 31 bits from where they lie. */
static uint32_t target_of(const struct perfring_section_copy *exidx, uint32_t entry, uint32_t which)
{
	return (uint32_t)(exidx->address + (uint64_t)entry * ENTRY_SIZE + 4ULL * which +
			  perfring_extend_sign(word_of(exidx, entry, which), 31)) &
	       ~1U;
}

struct perfring_range perfring_exidx_extra(const struct perfring_section_copy *exidx)
{
	uint32_t lowest = UINT32_MAX, highest = 0;

	for (uint32_t i = 0; i < entry_count(exidx); i++) {
		const uint32_t word = word_of(exidx, i, 1), target = target_of(exidx, i, 1);

		if (word == CANNOT_UNWIND || word & IS_COMPACT)
			continue;
		lowest = target < lowest ? target : lowest;
		highest = target > highest ? target : highest;
	}
	return (struct perfring_range){ lowest,
					highest ? (uint64_t)highest - lowest + EXTRA_SIZE_MAX : 0 };
}

uint64_t perfring_exidx_coverage(const struct perfring_section_copy *exidx)
{
	uint64_t covered = 0;

	for (uint32_t i = 0; i + 1 < entry_count(exidx); i++)
		if (word_of(exidx, i, 1) != CANNOT_UNWIND &&
		    target_of(exidx, i + 1, 0) > target_of(exidx, i, 0))
			covered += target_of(exidx, i + 1, 0) - target_of(exidx, i, 0);
	return covered;
}

/* How many entries start at or before the address. */
static uint32_t entries_up_to(const struct perfring_section_copy *exidx, uint32_t address)
{
	uint32_t after = 0;

	for (uint32_t end = entry_count(exidx); after < end;) {
		const uint32_t middle = after + (end - after) / 2;

		if (target_of(exidx, middle, 0) <= address)
			after = middle + 1;
		else
			end = middle;
	}
	return after;
}

bool perfring_exidx_covers(const struct perfring_section_copy *exidx, uint32_t address)
{
	const uint32_t after = entries_up_to(exidx, address);

	return after && word_of(exidx, after - 1, 1) != CANNOT_UNWIND;
}

bool perfring_exidx_starts_at(const struct perfring_section_copy *exidx, uint32_t address)
{
	const uint32_t after = entries_up_to(exidx, address);

	return after && target_of(exidx, after - 1, 0) == address;
}

/* Operations are the bytes of words, from the highest down. */
struct operations {
	uint32_t word, bytes_left;
	struct perfring_bytes_left more;
};

static uint32_t next_operation(struct operations *operations)
{
	if (!operations->bytes_left) {
		if (operations->more.at == operations->more.end)
			return FINISH;
		operations->word = (uint32_t)perfring_take_unsigned(&operations->more, 4);
		operations->bytes_left = 4;
	}
	return arm_bits(operations->word, 8 * --operations->bytes_left, 8);
}

static bool find_operations(const struct arm_code *code, uint32_t entry,
			    struct operations *operations)
{
	const struct perfring_section_copy *exidx = &code->exidx, *extra = &code->extab;
	struct perfring_bytes_left in = { 0 };
	uint32_t word = word_of(exidx, entry, 1), more = 0;

	if (word == CANNOT_UNWIND || (!(word & IS_COMPACT) && !extra->bytes))
		return false;
	if (!(word & IS_COMPACT)) {
		in = (struct perfring_bytes_left){ extra->bytes, extra->bytes + extra->size,
						   false };
		perfring_skip(&in, target_of(exidx, entry, 1) - extra->address);
		word = (uint32_t)perfring_take_unsigned(&in, 4);
	}
	*operations = (struct operations){ .word = word, .bytes_left = 3 };
	if (!(word & IS_COMPACT)) { /* gcc's and clang's routines all go on alike */
		operations->word = (uint32_t)perfring_take_unsigned(&in, 4);
		more = operations->word >> 24;
	} else if (word >> 24 == 0x81 || word >> 24 == 0x82) {
		operations->bytes_left = 2;
		more = arm_bits(word, 16, 8);
	} else if (word >> 24 != 0x80) {
		return false;
	}
	operations->more.at = in.at;
	if (more)
		perfring_skip(&in, 4ULL * more);
	operations->more.end = in.at;
	return !in.damaged;
}

/* A list with the pc is a signal frame's or a context switch's. */
static bool pop(struct arm_model *model, uint32_t list)
{
	return list && !(list >> ARM_PC) &&
	       perfring_arm_transfer_list(model, (struct arm_transfer){ .first = list,
									.base = ARM_SP,
									.loads = true,
									.adds = true,
									.writes_back = true }) ==
		       ARM_GOES_ON;
}

static uint32_t take_long_skip(struct operations *operations)
{
	uint32_t words = 0, byte = 0x80;

	for (unsigned int shift = 0; byte & 0x80 && shift < 28; shift += 7) {
		byte = next_operation(operations);
		words |= (byte & 0x7f) << shift;
	}
	return 0x204 + (words << 2);
}

/* Bytes of locals or vector registers that an operation steps over; 0 for other operations. */
static uint32_t skipped_by(uint32_t op, struct operations *operations)
{
	if (op < 0x80)
		return (op & 0x40 ? -4U : 4U) * ((op & 0x3f) + 1);
	if (op == 0xb2)
		return take_long_skip(operations);
	if (op == 0xb3 || op == 0xc6 || op == 0xc8 || op == 0xc9)
		return 8 * ((next_operation(operations) & 15) + 1) + (op == 0xb3 ? 4 : 0);
	if (op >> 3 == 0x17 || op >> 3 == 0x1a || (op >= 0xc0 && op <= 0xc5))
		return 8 * ((op & 7) + 1) + (op < 0xc0 ? 4 : 0);
	return 0;
}

static bool run_operation(struct arm_model *model, uint32_t op, struct operations *operations)
{
	uint32_t skipped;

	if (op >> 4 == 8)
		return pop(model, (op & 15) << 12 | next_operation(operations) << 4);
	if (op >> 4 == 9)
		return perfring_arm_add(model, ARM_SP, op & 15, 0) == ARM_GOES_ON;
	if (op >> 4 == 10)
		return pop(model, ((2U << (op & 7)) - 1) << 4 | arm_bits(op, 3, 1) << ARM_LR);
	if (op == 0xb1)
		return pop(model, next_operation(operations) & 15);
	skipped = skipped_by(op, operations);
	return skipped && perfring_arm_add(model, ARM_SP, ARM_SP, skipped) == ARM_GOES_ON;
}

bool perfring_exidx_run(struct arm_model *model, uint32_t address)
{
	const uint32_t after = entries_up_to(&model->code->exidx, address);
	struct operations operations;

	if (!after || !find_operations(model->code, after - 1, &operations))
		return false;
	for (uint32_t op; (op = next_operation(&operations)) != FINISH;)
		if (!run_operation(model, op, &operations))
			return false;
	return true;
}
