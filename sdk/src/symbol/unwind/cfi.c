/* SPDX-License-Identifier: MIT */
/* DWARF's call frame instructions, which build the row of rules for an address. */
#include "symbol/unwind/state.h"

#define STEPS_MAX 32768
#define REMEMBERED_MAX 8

/* DW_CFA_*. The first three have an operand in their low six bits. */
enum {
	ADVANCE_LOC = 0x40,
	OFFSET = 0x80,
	RESTORE = 0xc0,

	NOP = 0,
	SET_LOC,
	ADVANCE_LOC1,
	ADVANCE_LOC2,
	ADVANCE_LOC4,
	OFFSET_EXTENDED,
	RESTORE_EXTENDED,
	UNDEFINED,
	SAME_VALUE,
	REGISTER,
	REMEMBER_STATE,
	RESTORE_STATE,
	DEF_CFA,
	DEF_CFA_REGISTER,
	DEF_CFA_OFFSET,
	DEF_CFA_EXPRESSION,
	EXPRESSION,
	OFFSET_EXTENDED_SF,
	DEF_CFA_SF,
	DEF_CFA_OFFSET_SF,
	VAL_OFFSET,
	VAL_OFFSET_SF,
	VAL_EXPRESSION,
	NEGATE_RA_STATE_WITH_PC = 0x2c,
	NEGATE_RA_STATE,
	GNU_ARGS_SIZE,
	GNU_NEGATIVE_OFFSET_EXTENDED,
};

struct row {
	struct perfring_move cfa, columns[PERFRING_COLUMNS];
};

struct program {
	struct perfring_fde *fde;
	const uint8_t *pool_start;
	struct perfring_bytes_left in;
	uint64_t location;
	struct row row, first;
	uint32_t depth;
	struct row remembered[REMEMBERED_MAX];
};

/* The base of a value that the table tells of, in a way that we cannot follow. */
#define LOST PERFRING_NO_COLUMN

static struct perfring_move move_by(enum perfring_how how, uint64_t base, uint64_t offset)
{
	if (base > PERFRING_CFA || offset + 0x80000000U > UINT32_MAX)
		return perfring_move_of(PERFRING_UNDEFINED, LOST, 0);
	return perfring_move_of(how, (unsigned int)base, (int32_t)offset);
}

/* Columns of floating-point and vector registers lead to no caller. */
static void set(struct program *program, uint64_t column, struct perfring_move move)
{
	if (column >= PERFRING_COLUMNS)
		return;
	program->row.columns[column] = move;
	program->fde->saved |= (uint64_t)(move.how == PERFRING_AT) << column;
}

static void restore(struct program *program, uint64_t column)
{
	if (column < PERFRING_COLUMNS)
		program->row.columns[column] = program->first.columns[column];
}

static uint64_t take_register(struct program *program)
{
	const uint64_t column = perfring_take_uleb(&program->in);

	return column < PERFRING_COLUMNS ? column : UINT64_MAX;
}

static uint64_t take_factored(struct program *program, bool is_signed)
{
	return perfring_take_leb128(&program->in, is_signed) * program->fde->data_factor;
}

static struct perfring_move take_expression(struct program *program, enum perfring_how how)
{
	const uint64_t place = (uint64_t)(program->in.at - program->pool_start);

	perfring_skip(&program->in, perfring_take_uleb(&program->in));
	return move_by(how, 0, place);
}

static void define_cfa(struct program *program, uint8_t op)
{
	struct perfring_move *cfa = &program->row.cfa;
	const bool has_base = op == DEF_CFA || op == DEF_CFA_SF || op == DEF_CFA_REGISTER;
	const uint64_t base = has_base ? take_register(program) : cfa->base;
	uint64_t offset = (uint64_t)cfa->offset;

	if (op == DEF_CFA || op == DEF_CFA_OFFSET)
		offset = perfring_take_uleb(&program->in);
	else if (op != DEF_CFA_REGISTER)
		offset = take_factored(program, true);
	/* Half of a new rule makes none out of an expression. */
	if (op == DEF_CFA || op == DEF_CFA_SF || cfa->how == PERFRING_SAME ||
	    cfa->how == PERFRING_IS)
		*cfa = move_by(PERFRING_IS, base, offset);
	else
		cfa->how = PERFRING_UNDEFINED;
}

static void define_column(struct program *program, uint8_t op)
{
	const uint64_t column = take_register(program);
	struct perfring_move move = perfring_move_of(PERFRING_SAME, 0, 0);

	if (op == OFFSET_EXTENDED || op == OFFSET_EXTENDED_SF)
		move = move_by(PERFRING_AT, PERFRING_CFA,
			       take_factored(program, op != OFFSET_EXTENDED));
	else if (op == GNU_NEGATIVE_OFFSET_EXTENDED)
		move = move_by(PERFRING_AT, PERFRING_CFA, -take_factored(program, false));
	else if (op == VAL_OFFSET || op == VAL_OFFSET_SF)
		move = move_by(PERFRING_IS, PERFRING_CFA, take_factored(program, op != VAL_OFFSET));
	else if (op == REGISTER)
		move = move_by(PERFRING_IS, take_register(program), 0);
	else if (op == EXPRESSION || op == VAL_EXPRESSION)
		move = take_expression(program, op == EXPRESSION ? PERFRING_AT_EXPRESSION
								 : PERFRING_IS_EXPRESSION);
	else if (op == UNDEFINED)
		move.how = PERFRING_UNDEFINED;
	set(program, column, move);
}

static void step(struct program *program)
{
	struct perfring_bytes_left *in = &program->in;
	const uint8_t op = perfring_take_byte(in), operand = op & 0x3f;

	switch (op < ADVANCE_LOC ? op : op & 0xc0) {
	case ADVANCE_LOC:
		program->location += operand * program->fde->code_factor;
		break;
	case ADVANCE_LOC1:
	case ADVANCE_LOC2:
	case ADVANCE_LOC4:
		program->location += perfring_take_unsigned(in, 1U << (op - ADVANCE_LOC1)) *
				     program->fde->code_factor;
		break;
	case SET_LOC:
		program->location =
			perfring_take_pointer(in, program->fde->frames, program->fde->encoding);
		break;
	case OFFSET:
		set(program, operand,
		    move_by(PERFRING_AT, PERFRING_CFA, take_factored(program, false)));
		break;
	case RESTORE:
		restore(program, operand);
		break;
	case RESTORE_EXTENDED:
		restore(program, take_register(program));
		break;
	case REMEMBER_STATE:
		in->damaged |= program->depth == REMEMBERED_MAX;
		if (!in->damaged)
			program->remembered[program->depth++] = program->row;
		break;
	case RESTORE_STATE:
		in->damaged |= !program->depth;
		if (!in->damaged)
			program->row = program->remembered[--program->depth];
		break;
	case DEF_CFA:
	case DEF_CFA_SF:
	case DEF_CFA_REGISTER:
	case DEF_CFA_OFFSET:
	case DEF_CFA_OFFSET_SF:
		define_cfa(program, op);
		break;
	case DEF_CFA_EXPRESSION:
		program->row.cfa = take_expression(program, PERFRING_IS_EXPRESSION);
		break;
	case OFFSET_EXTENDED:
	case OFFSET_EXTENDED_SF:
	case GNU_NEGATIVE_OFFSET_EXTENDED:
	case VAL_OFFSET:
	case VAL_OFFSET_SF:
	case REGISTER:
	case EXPRESSION:
	case VAL_EXPRESSION:
	case UNDEFINED:
	case SAME_VALUE:
		define_column(program, op);
		break;
	case GNU_ARGS_SIZE:
		perfring_take_uleb(in);
		break;
	case NOP:
	case NEGATE_RA_STATE: /* signed or not, a return address is cut to its width */
	case NEGATE_RA_STATE_WITH_PC:
		break;
	default:
		in->damaged = true;
	}
}

static bool run(struct program *program, struct perfring_bytes_left steps, uint64_t address)
{
	program->in = steps;
	for (int left = STEPS_MAX; program->in.at < program->in.end && program->location <= address;
	     left--) {
		if (!left || program->in.damaged)
			return false;
		step(program);
	}
	return !program->in.damaged;
}

void perfring_cfi_rule(const struct perfring_unwinding *state, struct perfring_fde *fde,
		       uint64_t address, struct perfring_rule *rule)
{
	struct program program;
	const struct perfring_move *caller = &program.row.columns[fde->return_column];
	bool makes_sense;

	program.fde = fde;
	program.pool_start = state->pool_start;
	program.location = fde->start;
	program.depth = 0;
	program.row = program.first = (struct row){ 0 };
	makes_sense = run(&program, fde->first_steps, address);
	program.first = program.row;
	makes_sense = makes_sense && run(&program, fde->steps, address);

	if (makes_sense && caller->how == PERFRING_UNDEFINED && caller->base != LOST) {
		perfring_rule_ends(rule, PERFRING_STACK_WHOLE);
	} else if (!makes_sense || program.row.cfa.how <= PERFRING_UNDEFINED) {
		perfring_rule_ends(rule, PERFRING_STACK_NO_SENSE);
	} else {
		rule->kind = fde->is_signal_frame ? PERFRING_RULE_SIGNAL : PERFRING_RULE_CALL;
		rule->return_column = fde->return_column;
		rule->cfa = program.row.cfa;
		for (unsigned int column = 0; column < PERFRING_COLUMNS; column++)
			perfring_rule_add(rule, column, program.row.columns[column]);
	}
}
