/* SPDX-License-Identifier: MIT */
/* DWARF expressions, as PLTs, realigned stacks, signal frames and hand-written code have them. */
#include "symbol/unwind/state.h"

#define DEPTH 16U
#define STEPS_MAX 256

/* DW_OP_* */
enum {
	DEREF = 0x06,
	CONST1U = 0x08,
	CONST8S = 0x0f,
	CONSTU,
	CONSTS,
	DUP,
	DROP,
	OVER,
	PICK,
	SWAP,
	ROT,
	ABS = 0x19,
	AND,
	DIV,
	MINUS,
	MOD,
	MUL,
	NEG,
	NOT,
	OR,
	PLUS,
	PLUS_UCONST,
	SHL,
	SHR,
	SHRA,
	XOR,
	BRA,
	EQ,
	GE,
	GT,
	LE,
	LT,
	NE,
	SKIP,
	LIT0,
	LIT31 = LIT0 + 31,
	BREG0 = 0x70,
	BREG31 = BREG0 + 31,
	BREGX = 0x92,
	DEREF_SIZE = 0x94,
	NOP = 0x96,
};

/* Any failure sets in.damaged. */
struct evaluation {
	struct perfring_frame_state *frame;
	const uint8_t *start;
	struct perfring_bytes_left in;
	uint32_t depth;
	uint64_t stack[DEPTH];
};

static void push(struct evaluation *run, uint64_t value)
{
	run->in.damaged |= run->depth == DEPTH;
	if (!run->in.damaged)
		run->stack[run->depth++] = value & run->frame->word_mask;
}

static uint64_t pick(struct evaluation *run, uint32_t from_top)
{
	run->in.damaged |= from_top >= run->depth;
	return run->in.damaged ? 0 : run->stack[run->depth - 1 - from_top];
}

static uint64_t pop(struct evaluation *run)
{
	const uint64_t value = pick(run, 0);

	run->depth -= !run->in.damaged;
	return value;
}

static int64_t as_signed(const struct evaluation *run, uint64_t value)
{
	return (int64_t)perfring_extend_sign(value, 8U * run->frame->arch->word_size);
}

static void push_register(struct evaluation *run, uint64_t column)
{
	const uint64_t offset = perfring_take_sleb(&run->in);

	run->in.damaged |= column >= PERFRING_COLUMNS || !(run->frame->known >> column & 1);
	if (!run->in.damaged)
		push(run, run->frame->registers[column] + offset);
}

static void load(struct evaluation *run, unsigned int size)
{
	uint64_t word = 0;

	run->in.damaged |= !perfring_stack_word(run->frame, pop(run), &word);
	push(run, size < 8 ? word & ((1ULL << 8 * size) - 1) : word);
}

static void jump(struct evaluation *run, bool taken)
{
	const int64_t distance = (int16_t)perfring_take_unsigned(&run->in, 2);

	run->in.damaged |=
		distance < run->start - run->in.at || distance > run->in.end - run->in.at;
	if (taken && !run->in.damaged)
		run->in.at += distance;
}

static uint64_t combine(struct evaluation *run, uint8_t op, uint64_t left, uint64_t right)
{
	const int64_t signed_left = as_signed(run, left), signed_right = as_signed(run, right);

	run->in.damaged |= (op == DIV || op == MOD) && signed_right <= 0;
	switch (run->in.damaged ? NOP : op) {
	case AND:
		return left & right;
	case OR:
		return left | right;
	case XOR:
		return left ^ right;
	case PLUS:
		return left + right;
	case MINUS:
		return left - right;
	case MUL:
		return left * right;
	case DIV:
		return (uint64_t)(signed_left / signed_right);
	case MOD:
		return left % right;
	case SHL:
		return right < 64 ? left << right : 0;
	case SHR:
		return right < 64 ? left >> right : 0;
	case SHRA:
		return (uint64_t)(signed_left >> (right < 64 ? right : 63));
	case EQ:
	case NE:
		return (left == right) == (op == EQ);
	case LT:
	case GE:
		return (signed_left < signed_right) == (op == LT);
	case GT:
	case LE:
		return (signed_left > signed_right) == (op == GT);
	default:
		run->in.damaged = true;
		return 0;
	}
}

/* Moves the top down by `places`. */
static void rotate(struct evaluation *run, uint32_t places)
{
	const uint64_t top = pick(run, 0);

	pick(run, places);
	for (uint32_t i = 1; !run->in.damaged && i <= places; i++) {
		run->stack[run->depth - i] = run->stack[run->depth - i - 1];
		run->stack[run->depth - i - 1] = top;
	}
}

static void step_by_name(struct evaluation *run, uint8_t op)
{
	struct perfring_bytes_left *in = &run->in;
	uint64_t top;

	switch (op) {
	case CONSTU:
	case CONSTS:
		push(run, perfring_take_leb128(in, op == CONSTS));
		break;
	case BREGX:
		push_register(run, perfring_take_uleb(in));
		break;
	case DEREF:
	case DEREF_SIZE:
		load(run, op == DEREF ? 8 : perfring_take_byte(in));
		break;
	case DUP:
	case OVER:
	case PICK:
		push(run, pick(run, op == PICK ? perfring_take_byte(in) : op == OVER));
		break;
	case DROP:
		pop(run);
		break;
	case SWAP:
	case ROT:
		rotate(run, op == SWAP ? 1 : 2);
		break;
	case PLUS_UCONST:
		top = pop(run);
		push(run, top + perfring_take_uleb(in));
		break;
	case ABS:
	case NEG:
	case NOT:
		top = pop(run);
		push(run, op == NOT ? ~top : op == NEG || as_signed(run, top) < 0 ? -top : top);
		break;
	case SKIP:
	case BRA:
		jump(run, op == SKIP || pop(run));
		break;
	case NOP:
		break;
	default:
		top = pop(run);
		push(run, combine(run, op, pop(run), top));
	}
}

static void step(struct evaluation *run)
{
	const uint8_t op = perfring_take_byte(&run->in);

	if (op >= LIT0 && op <= LIT31) {
		push(run, op - (unsigned int)LIT0);
	} else if (op >= BREG0 && op <= BREG31) {
		push_register(run, op - (unsigned int)BREG0);
	} else if (op >= CONST1U && op <= CONST8S) {
		const unsigned int size = 1U << (op - CONST1U) / 2;
		const uint64_t value = perfring_take_unsigned(&run->in, size);

		push(run, op & 1 ? perfring_extend_sign(value, 8 * size) : value);
	} else {
		step_by_name(run, op);
	}
}

bool perfring_evaluate(struct perfring_frame_state *frame, const uint8_t *code,
		       bool starts_with_cfa, uint64_t *result)
{
	struct evaluation run = { .frame = frame, .in = { code, code + 10, false } };
	const uint64_t size = perfring_take_uleb(&run.in);

	run.start = run.in.at;
	run.in.end = run.start + size;
	if (starts_with_cfa)
		push(&run, frame->registers[PERFRING_CFA]);
	for (int left = STEPS_MAX; run.in.at < run.in.end && !run.in.damaged; left--) {
		step(&run);
		run.in.damaged |= !left;
	}
	*result = pop(&run);
	return !run.in.damaged;
}
