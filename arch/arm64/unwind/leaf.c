/* SPDX-License-Identifier: MIT */
/*
 * The vDSO has no tables, and no frame record on its fast path. Code that gets to a return and
 * leaves the stack and the link register alone has its caller in that register.
 */
#include "leaf.h"

#define PATHS 8U
#define PATH_LENGTH 256U

#define RET 0xd65f03c0U
#define BR_X17 0xd61f0220U

static bool fetch(struct perfring_site *site, uint64_t address, uint32_t *code)
{
	uint8_t bytes[4];

	if (!perfring_read_code(site, address, bytes, sizeof(bytes)))
		return false;
	*code = (uint32_t)perfring_little_endian(bytes, sizeof(bytes));
	return true;
}

static bool is_frame_register(uint32_t number)
{
	return number == ARM64_FP || number == ARM64_LR;
}

/* For any instruction but a branch. It errs on the side of no. */
static bool leaves_frame_alone(uint32_t code)
{
	const uint32_t to = code & 31, base = code >> 5 & 31;

	if ((code & 0xfffff01f) == 0xd503201f || code == 0xd4000001) /* hints, svc */
		return true;
	if ((code & 0x1c000000) == 0x14000000) /* of the rest of their group, barriers and mrs */
		return code >> 24 == 0xd5 && !is_frame_register(to);
	if ((code & 0x0a000000) == 0x08000000) /* loads and stores, of pairs too */
		return base < ARM64_FP && !is_frame_register(to) &&
		       (code & 0x10000000 || !is_frame_register(code >> 10 & 31));
	if (!(code & 0x1a000000)) /* udf, and scalable vectors */
		return false;
	/* Where the flags are set, register 31 is not sp. */
	return to < ARM64_FP || (to == ARM64_SP && code & 0x20000000);
}

/* A PLT stub ends in add x16, x16, #N; br x17. */
static bool ends_stub(struct perfring_site *site, uint64_t address, uint32_t code)
{
	return code == BR_X17 && fetch(site, address - 4, &code) &&
	       (code & 0xffc003ff) == 0x91000210;
}

/* `choices` has a bit for each conditional branch: whether it is taken. */
static bool gets_out(struct perfring_site *site, uint32_t choices)
{
	uint64_t address = site->address;
	uint32_t code;

	for (uint32_t i = 0; i < PATH_LENGTH && fetch(site, address, &code); i++) {
		const bool tests_bit = (code & 0x7e000000) == 0x36000000;

		if (code == RET || ends_stub(site, address, code))
			return true;
		if (code >> 26 == 5) { /* b */
			address += 4 * perfring_extend_sign(code, 26);
		} else if (tests_bit || code >> 24 == 0x54 || (code & 0x7e000000) == 0x34000000) {
			choices = choices << 1 | choices >> 31;
			address += choices & 1 ? 4 * perfring_extend_sign(code >> 5,
									  tests_bit ? 14 : 19)
					       : 4;
		} else if (leaves_frame_alone(code)) {
			address += 4;
		} else {
			break;
		}
	}
	return false;
}

bool perfring_arm64_leaf_rule(struct perfring_site *site, struct perfring_rule *rule)
{
	for (uint32_t path = 0; path < PATHS && site->arrival == PERFRING_INTERRUPTED; path++) {
		if (!gets_out(site, path * 0x9e3779b1U))
			continue;
		rule->kind = PERFRING_RULE_CALL;
		rule->return_column = ARM64_LR;
		rule->cfa = perfring_move_of(PERFRING_IS, ARM64_SP, 0);
		return true;
	}
	return false;
}
