/* SPDX-License-Identifier: MIT */
/* A rewritten sample is, byte for byte, what a kernel would have written with that callchain. */
#include "support/record_builder.h"
#include "support/rounds.h"
#include "support/test.h"
#include "support/tiny_image.h"

#define DUMP_FIELDS (PERFRING_SAMPLE_REGS_USER | PERFRING_SAMPLE_STACK_USER)
#define X86_64_SP_AND_IP 0x180U
#define SAMPLED_IP 0x1234U

static struct perfring_unwinder unwinder;
static struct perfring_machine machine;
static struct builder builder, expected;
static bool disowns_registers; /* as a recorder does with those that only the unwinder wanted */

/* Nothing is mapped, so each dump gives one frame, and is one that debug files could take further.
 */
static void start(void)
{
	static char memory[PERFRING_UNWINDER_MEMORY(0)], maps[PERFRING_MACHINE_MEMORY(100, 0, 0)];

	if (!perfring_unwinder_knows(PERFRING_ARCH_X86_64))
		test_skip_optional("this build does not unwind x86_64");
	ck_assert_int_eq(perfring_unwinder_init(&unwinder, NULL, memory, sizeof(memory)), 0);
	ck_assert_int_eq(tiny_start(&machine, &unwinder, PERFRING_ARCH_X86_64, maps, sizeof(maps)),
			 0);
}

static int rewrite(const struct perfring_record *record, const struct perfring_sample *sample,
		   void *context)
{
	struct perfring_record *copy = context;
	struct perfring_sample own = *sample;

	if (disowns_registers)
		own.fields &= ~(uint64_t)PERFRING_SAMPLE_REGS_USER;
	*copy = perfring_unwinder_rewrite(&unwinder, record, &own, copy->event);
	return 0;
}

static struct perfring_record rewritten(const struct perfring_event *event,
					const struct perfring_event *stored)
{
	const struct perfring_record record = built_record(&builder, event);
	struct perfring_record copy = { .event = stored };

	ck_assert_int_eq(perfring_machine_dispatch(&machine,
						   &(struct perfring_handlers){ .other = rewrite },
						   &record, &copy),
			 0);
	return copy;
}

/* Turns the sample into what should be stored. Returns whether that keeps its dump. */
static bool expect(struct sample_spec *spec, uint64_t had, uint64_t has)
{
	const bool unwinds = (had & DUMP_FIELDS) == DUMP_FIELDS && spec->user_regs.abi;
	const bool keeps = unwinds && (has & DUMP_FIELDS) == DUMP_FIELDS && spec->stack_room;

	if (!(had & PERFRING_SAMPLE_CALLCHAIN))
		spec->frame_count = 0;
	if (unwinds && !keeps) {
		spec->frames[spec->frame_count++] = PERFRING_CONTEXT_USER;
		spec->frames[spec->frame_count++] = SAMPLED_IP;
		spec->frames[spec->frame_count++] = PERFRING_CONTEXT_USER; /* it is cut */
	}
	if (!keeps && has & PERFRING_SAMPLE_STACK_USER)
		spec->stack_room = spec->stack_valid = 0;
	if (!keeps && disowns_registers)
		spec->user_regs.abi = PERFRING_ABI_NONE;
	return keeps;
}

START_TEST(every_mix_of_fields_is_kept)
{
	unsigned int kept_dumps = 0;

	start();
	for (int round = 0; round < test_rounds(10000); round++) {
		struct perfring_event event, stored;
		struct perfring_record copy;
		struct sample_spec spec;

		random_event(&event);
		random_sample_spec(&spec);
		event.attr.sample_regs_user |= X86_64_SP_AND_IP;
		spec.frame_count %= SPEC_ITEMS - 2;
		for (size_t i = 0; i < PERFRING_ARRAY_SIZE(spec.user_regs.values); i++)
			spec.user_regs.values[i] = SAMPLED_IP;
		disowns_registers = round % 2;
		stored = event;
		stored.attr.sample_type &= ~(test_random() & DUMP_FIELDS);
		stored.attr.sample_type |= PERFRING_SAMPLE_CALLCHAIN;
		build_sample(&builder, &event, &spec);
		copy = rewritten(&event, &stored);

		kept_dumps += expect(&spec, event.attr.sample_type, stored.attr.sample_type);
		build_sample(&expected, &stored, &spec);
		ck_assert_msg(copy.size == expected.size && copy.event == &stored &&
				      !memcmp(copy.data, expected.bytes, copy.size),
			      "in round %d", round);
	}
	ck_assert_uint_gt(kept_dumps, 0);
}
END_TEST

START_TEST(a_full_record_loses_frames_and_nothing_else)
{
	const struct perfring_event event = { .attr.sample_type = PERFRING_SAMPLE_RAW | DUMP_FIELDS,
					      .attr.sample_regs_user = X86_64_SP_AND_IP };
	struct perfring_event stored = event;
	static const uint8_t raw[65536];

	start();
	stored.attr.sample_type =
		PERFRING_SAMPLE_RAW | PERFRING_SAMPLE_REGS_USER | PERFRING_SAMPLE_CALLCHAIN;
	for (uint32_t spare = 0; spare < 4; spare++) {
		const uint32_t raw_size = 65528 - 8 - 4 - 32 - 8 * spare;
		struct perfring_record copy;
		struct perfring_sample sample;

		build_start(&builder, PERFRING_RECORD_SAMPLE, PERFRING_MODE_USER);
		build_u32(&builder, raw_size);
		build_bytes(&builder, raw, raw_size);
		BUILD(&builder, "8888", PERFRING_ABI_64, TINY_STACK, SAMPLED_IP, 0);
		copy = rewritten(&event, &stored);
		ck_assert_int_eq(perfring_sample_decode(&copy, &sample), 0);
		ck_assert_uint_eq(sample.callchain.count, spare);
		ck_assert_uint_eq(sample.raw.size, raw_size);
		ck_assert_uint_eq(sample.user_regs.values[1], SAMPLED_IP);
	}
}
END_TEST

Suite *test_suite(void)
{
	return SUITE_OF("unwinder_rewrite", every_mix_of_fields_is_kept,
			a_full_record_loses_frames_and_nothing_else);
}
