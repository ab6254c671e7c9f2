/* SPDX-License-Identifier: MIT */
/*
 * The vDSO has no tables, nor has a C library from gcc before 13. So we follow the code to its
 * return, on a model of the registers. A path that runs on behind a call that never returns comes
 * into another function, which gives back the ra that the call destroyed, and so does not count.
 */
#include "returns.h"

#define PATHS 8U
#define PATH_LENGTH 512U

#define CALLEE_SAVED 0x0ffc0300U /* s0 to s11 */
#define STUB_JUMP 0x000e0367U	 /* jalr t1, t3 */
/* Only arguments in registers are saved above ra. */
#define RA_DEPTH_MAX 72

enum flow {
	GOES_ON,
	RETURNS,
	IS_LOST
};

/* Each value is told in terms of the registers and the stack at the start. */
struct model {
	struct perfring_move registers[RISCV_PC];
	struct {
		int32_t offset; /* from the first sp */
		struct perfring_move value;
	} stores[24];
	uint32_t store_count;
	uint32_t choices; /* a bit for each branch to come: whether it is taken */
	uint64_t here, next;
};

static const struct perfring_move unknown = { .how = PERFRING_UNDEFINED };

/* `count` bits of the code from bit `from` on, moved to bit `to`. */
static uint32_t field(uint32_t code, unsigned int from, unsigned int count, unsigned int to)
{
	return (code >> from & ((1U << count) - 1)) << to;
}

static int32_t with_sign(uint32_t value, unsigned int bits)
{
	return (int32_t)perfring_extend_sign(value, bits);
}

static struct perfring_move sum(const struct model *model, uint32_t number, int32_t amount)
{
	struct perfring_move value = model->registers[number];

	if (amount && value.how != PERFRING_IS)
		return unknown;
	value.offset += amount;
	return value;
}

static enum flow set(struct model *model, uint32_t number, struct perfring_move value)
{
	if (number)
		model->registers[number] = value;
	return GOES_ON;
}

static struct perfring_move load(const struct model *model, struct perfring_move address)
{
	if (address.how != PERFRING_IS)
		return unknown;
	for (uint32_t i = model->store_count; address.base == RISCV_SP && i--;)
		if (model->stores[i].offset == address.offset)
			return model->stores[i].value;
	address.how = PERFRING_AT;
	return address.base == RISCV_SP && address.offset < 0 ? unknown : address;
}

static enum flow store(struct model *model, struct perfring_move address, uint32_t number)
{
	if (address.how != PERFRING_IS || address.base != RISCV_SP ||
	    (number != RISCV_RA && !(CALLEE_SAVED >> number & 1)))
		return GOES_ON;
	if (model->store_count == PERFRING_ARRAY_SIZE(model->stores))
		return IS_LOST;
	model->stores[model->store_count].offset = address.offset;
	model->stores[model->store_count++].value = model->registers[number];
	return GOES_ON;
}

static enum flow call(struct model *model)
{
	for (uint32_t number = 0; number < RISCV_PC; number++)
		if (number != RISCV_SP && !(CALLEE_SAVED >> number & 1))
			model->registers[number] = unknown;
	return GOES_ON;
}

static enum flow jump(struct model *model, int32_t distance)
{
	model->next = model->here + (uint64_t)(int64_t)distance;
	return GOES_ON;
}

static enum flow branch(struct model *model, int32_t distance)
{
	model->choices = model->choices << 1 | model->choices >> 31;
	return model->choices & 1 ? jump(model, distance) : GOES_ON;
}

/* c.jr, c.jalr, c.ebreak, c.mv and c.add */
static enum flow step_two_registers(struct model *model, uint32_t code)
{
	const uint32_t to = field(code, 7, 5, 0), from = field(code, 2, 5, 0);

	if (from)
		return set(model, to, code & 0x1000 ? unknown : model->registers[from]);
	if (code & 0x1000)
		return to ? call(model) : IS_LOST;
	return to == RISCV_RA ? RETURNS : IS_LOST;
}

static int32_t short_jump_distance(uint32_t code)
{
	return with_sign(field(code, 12, 1, 11) | field(code, 11, 1, 4) | field(code, 9, 2, 8) |
				 field(code, 8, 1, 10) | field(code, 7, 1, 6) |
				 field(code, 6, 1, 7) | field(code, 3, 3, 1) | field(code, 2, 1, 5),
			 12);
}

static int32_t short_branch_distance(uint32_t code)
{
	return with_sign(field(code, 12, 1, 8) | field(code, 10, 2, 3) | field(code, 5, 2, 6) |
				 field(code, 3, 2, 1) | field(code, 2, 1, 5),
			 9);
}

static int32_t sp_step(uint32_t code)
{
	return with_sign(field(code, 12, 1, 9) | field(code, 6, 1, 4) | field(code, 5, 1, 6) |
				 field(code, 3, 2, 7) | field(code, 2, 1, 5),
			 10);
}

/* A case's two octal digits are the quadrant and the function. */
static enum flow step_compressed(struct model *model, uint32_t code)
{
	const uint32_t to = field(code, 7, 5, 0), low = 8 + field(code, 2, 3, 0);
	const uint32_t six = field(code, 12, 1, 5) | field(code, 2, 5, 0);

	switch (field(code, 0, 2, 3) | code >> 13) {
	case 000: /* c.addi4spn */
		return !code ? IS_LOST
			     : set(model, low,
				   sum(model, RISCV_SP,
				       (int32_t)(field(code, 11, 2, 4) | field(code, 7, 4, 6) |
						 field(code, 6, 1, 2) | field(code, 5, 1, 3))));
	case 002: /* c.lw, c.ld */
	case 003:
		return set(model, low, unknown);
	case 004: /* extensions */
		return IS_LOST;
	case 010: /* c.addi */
		return set(model, to, sum(model, to, with_sign(six, 6)));
	case 013: /* c.addi16sp, c.lui */
		return set(model, to, to == RISCV_SP ? sum(model, to, sp_step(code)) : unknown);
	case 011: /* c.addiw, c.li, c.slli, c.lwsp */
	case 012:
	case 020:
	case 022:
		return set(model, to, unknown);
	case 014: /* arithmetic */
		return set(model, 8 + (to & 7), unknown);
	case 015:
		return jump(model, short_jump_distance(code));
	case 016:
	case 017:
		return branch(model, short_branch_distance(code));
	case 023: /* c.ldsp */
		return set(model, to,
			   load(model,
				sum(model, RISCV_SP, (int32_t)((six & 0x38) | (six & 7) << 6))));
	case 024:
		return step_two_registers(model, code);
	case 027: /* c.sdsp */
		return store(model,
			     sum(model, RISCV_SP,
				 (int32_t)(field(code, 10, 3, 3) | field(code, 7, 3, 6))),
			     field(code, 2, 5, 0));
	default:
		return GOES_ON;
	}
}

static enum flow step_full(struct model *model, uint32_t code)
{
	const uint32_t to = field(code, 7, 5, 0), from = field(code, 15, 5, 0);
	const uint32_t function = field(code, 12, 3, 0);
	const struct perfring_move address = sum(model, from, with_sign(code >> 20, 12));

	switch (code & 0x7f) {
	case 0x03: /* loads */
		return set(model, to, function == 3 ? load(model, address) : unknown);
	case 0x13: /* addi, among others */
		return set(model, to, function == 0 && from ? address : unknown);
	case 0x23: /* stores */
		return function != 3
			       ? GOES_ON
			       : store(model,
				       sum(model, from, with_sign(field(code, 25, 7, 5) | to, 12)),
				       field(code, 20, 5, 0));
	case 0x63:
		return branch(model, with_sign(field(code, 31, 1, 12) | field(code, 25, 6, 5) |
						       field(code, 8, 4, 1) | field(code, 7, 1, 11),
					       13));
	case 0x67: /* jalr */
		if (code == STUB_JUMP || (!to && from == RISCV_RA))
			return RETURNS;
		return to == RISCV_RA ? call(model) : IS_LOST;
	case 0x6f: /* jal */
		if (to)
			return to == RISCV_RA ? call(model) : IS_LOST;
		return jump(model,
			    with_sign(field(code, 31, 1, 20) | field(code, 21, 10, 1) |
					      field(code, 20, 1, 11) | field(code, 12, 8, 12),
				      21));
	case 0x73: /* ebreak; ecall and counters */
		return code == 0x00100073 ? IS_LOST : set(model, to, unknown);
	case 0x07: /* these write no integer register that a frame uses */
	case 0x27:
	case 0x43:
	case 0x47:
	case 0x4b:
	case 0x4f:
	case 0x53:
	case 0x57:
		return GOES_ON;
	default:
		return set(model, to, unknown);
	}
}

static bool fetch(struct perfring_site *site, uint64_t address, size_t size, uint32_t *code)
{
	uint8_t bytes[4];

	if (!perfring_read_code(site, address, bytes, size))
		return false;
	*code = (uint32_t)perfring_little_endian(bytes, (unsigned int)size);
	return true;
}

static enum flow step(struct perfring_site *site, struct model *model)
{
	uint32_t code;

	model->here = model->next;
	if (!fetch(site, model->here, 2, &code))
		return IS_LOST;
	model->next += (code & 3) == 3 ? 4 : 2;
	if ((code & 3) != 3)
		return step_compressed(model, code);
	return fetch(site, model->here, 4, &code) ? step_full(model, code) : IS_LOST;
}

static bool make_rule(const struct model *model, struct perfring_rule *rule)
{
	const struct perfring_move ra = model->registers[RISCV_RA], sp = model->registers[RISCV_SP];
	const bool was_popped = ra.how == PERFRING_AT && ra.base == sp.base &&
				ra.offset < sp.offset && ra.offset >= sp.offset - RA_DEPTH_MAX;

	if (sp.how != PERFRING_IS ||
	    !(was_popped || (ra.how == PERFRING_IS && ra.base == RISCV_RA && !ra.offset)))
		return false;
	rule->kind = PERFRING_RULE_CALL;
	rule->return_column = RISCV_RA;
	rule->cfa = sp;
	for (uint32_t number = 0; number < RISCV_PC; number++) {
		const struct perfring_move value = model->registers[number];

		if ((number == RISCV_RA || CALLEE_SAVED >> number & 1) &&
		    (value.how != PERFRING_IS || value.base != number || value.offset))
			perfring_rule_add(rule, number, value);
	}
	return true;
}

/* jal ra, jalr ra or c.jalr */
static bool follows_call(struct perfring_site *site)
{
	uint32_t code;

	return fetch(site, site->address - 4, 4, &code) &&
	       ((code & 0xff7) == 0x0e7 || (code >> 16 & 0xf07f) == 0x9002);
}

bool perfring_riscv64_return_rule(struct perfring_site *site, struct perfring_rule *rule)
{
	if (site->arrival != PERFRING_INTERRUPTED && !follows_call(site))
		return false;
	for (uint32_t path = 0; path < PATHS; path++) {
		struct model model = { .choices = path * 0x9e3779b1U, .next = site->address };
		enum flow flow = GOES_ON;

		for (uint32_t number = 0; number < RISCV_PC; number++)
			model.registers[number] = perfring_move_of(PERFRING_IS, number, 0);
		if (site->arrival != PERFRING_INTERRUPTED)
			call(&model);
		for (uint32_t i = 0; i < PATH_LENGTH && flow == GOES_ON; i++)
			flow = step(site, &model);
		if (flow == RETURNS && make_rule(&model, rule))
			return true;
	}
	return false;
}
