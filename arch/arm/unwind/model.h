/* SPDX-License-Identifier: MIT */
/*
 * .ARM.exidx holds only at calls. In a prologue or an epilogue it gives a wrong frame, and it does
 * not say where those are. So from an interrupted pc we follow the code, on a model of the
 * registers, to the next call, where the table holds; or to a return, where none is needed.
 * Where a function has no table, the way on to a return counts only if it undoes the prologue.
 */
#ifndef PERFRING_ARCH_ARM_MODEL_H
#define PERFRING_ARCH_ARM_MODEL_H

#include "symbol/unwind/state.h"

enum {
	ARM_IP = 12,
	ARM_SP,
	ARM_LR,
	ARM_PC,
	ARM_REGISTERS
};

#define ARM_ALWAYS 14U

/* What an instruction does to the path. */
enum arm_flow {
	ARM_GOES_ON,
	ARM_JUMPS, /* to `target` */
	ARM_CALLS,
	ARM_RETURNS,	   /* to what lr holds, perhaps by way of another function */
	ARM_JUMPS_BLINDLY, /* to another function, or within its own */
	ARM_IS_LOST,
};

/* Each value is told in terms of the registers and the stack at the start. */
struct arm_model {
	struct perfring_move registers[ARM_REGISTERS];
	struct arm_store {
		int32_t offset; /* from the first sp */
		struct perfring_move value;
	} stores[24];
	uint32_t store_count;

	struct perfring_site *site;
	uint32_t pc, target; /* the target has the Thumb bit */
	bool is_thumb;
	uint32_t choices;   /* a bit for each condition to come: whether it is taken to hold */
	uint32_t block;	    /* Thumb: the rest of an IT block, as the CPU keeps it */
	uint32_t condition; /* the one that is taken to hold, or ARM_ALWAYS for none */
};

/* model.c */
void perfring_arm_start(struct arm_model *model, struct perfring_site *site);
enum arm_flow perfring_arm_forget(struct arm_model *model, uint32_t number);
enum arm_flow perfring_arm_add(struct arm_model *model, uint32_t to, uint32_t from,
			       uint32_t amount);

/* A load or store of one word or two. `second` is ARM_REGISTERS for one. */
struct arm_transfer {
	uint32_t first, second, base, offset;
	bool loads, adds, adds_first, writes_back;
};
enum arm_flow perfring_arm_transfer(struct arm_model *model, struct arm_transfer transfer);
/* The same for a list, as a mask in `first`. */
enum arm_flow perfring_arm_transfer_list(struct arm_model *model, struct arm_transfer transfer);
/* For the instructions whose bits from 20 up are alike in both sets: those on lists and
 * coprocessors. */
enum arm_flow perfring_arm_step_list(struct arm_model *model, uint32_t code);
enum arm_flow perfring_arm_step_coprocessor(struct arm_model *model, uint32_t code);

/* thumb.c and a32.c: run the instruction at model->pc, and step over it. */
enum arm_flow perfring_thumb_step(struct arm_model *model);
enum arm_flow perfring_a32_step(struct arm_model *model);
/* Whether a conditional epilogue may have begun, which only the flags could tell. */
bool perfring_thumb_is_in_doubt(struct perfring_site *site);
bool perfring_a32_is_in_doubt(struct perfring_site *site);

/* paths.c: these take the model to the function's return, and are false if nothing says how. */
bool perfring_arm_leave_interrupted(struct arm_model *model);
/* model->pc is just behind the call. */
bool perfring_arm_leave_call(struct arm_model *model);
/* From model->pc, gives the state at the function's first call in terms of that at its start. */
bool perfring_arm_run_prologue(struct arm_model *model);

/* instruction_set.c: what the code around the site looks like. */
enum arm_set {
	ARM_THUMB,
	ARM_A32,
	ARM_EITHER_SET
};
enum arm_set perfring_arm_set_at(struct perfring_site *site);

/* exidx.c */
struct perfring_range perfring_exidx_extra(const struct perfring_tables *tables);
uint64_t perfring_exidx_coverage(const struct perfring_tables *tables);
/* Takes the model from a call in the function at `address` to its return. False if nothing says
 * how. */
bool perfring_exidx_run(struct arm_model *model, uint32_t address);
bool perfring_exidx_covers(const struct perfring_tables *tables, uint32_t address);
bool perfring_exidx_starts_at(const struct perfring_tables *tables, uint32_t address);

/* Whether two addresses could be in one function. */
static inline bool arm_is_near(uint32_t address, uint32_t other)
{
	return address - other + (1U << 18) < 1U << 19;
}

static inline bool arm_chooses(struct arm_model *model)
{
	model->choices = model->choices << 1 | model->choices >> 31;
	return model->choices & 1;
}

static inline bool arm_is_unchanged(const struct arm_model *model, uint32_t number)
{
	const struct perfring_move *value = &model->registers[number];

	return value->how == PERFRING_IS && value->base == number && !value->offset;
}

static inline uint32_t arm_bits(uint32_t code, unsigned int low, unsigned int count)
{
	return code >> low & ((1U << count) - 1);
}

static inline bool arm_fetch(struct perfring_site *site, uint32_t address, unsigned int size,
			     uint32_t *code)
{
	uint8_t bytes[4];

	if (!perfring_read_code(site, address, bytes, size))
		return false;
	*code = (uint32_t)perfring_little_endian(bytes, size);
	return true;
}

#endif
