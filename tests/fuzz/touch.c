/* SPDX-License-Identifier: MIT */
#include <assert.h>
#include <perfring/cpu_map.h>
#include <perfring/registers.h>
#include <perfring/tally.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"

static volatile uint64_t sink;

void touch_bytes(const void *data, size_t size)
{
	assert(!__asan_region_is_poisoned((void *)data, size));
}

void touch_string(const char *text)
{
	if (text)
		sink = strlen(text);
}

static void touch_registers(const struct perfring_register_dump *dump, unsigned int arch)
{
	const struct perfring_registers registers =
		perfring_registers_of((enum perfring_arch)(arch % PERFRING_ARCH_COUNT), dump);
	uint64_t value = 0;

	if (!dump->mask)
		return;
	for (unsigned int number = 0; number <= 64; number++)
		if (perfring_registers_get(&registers, number, &value)) {
			touch_string(perfring_register_name(registers.arch, number));
			sink = value;
		}
	if (perfring_registers_ip(&registers, &value) && perfring_registers_sp(&registers, &value))
		sink = value;
}

static void touch_sample(const struct perfring_sample *sample, unsigned int arch)
{
	const struct perfring_branch_stack *branches = &sample->branches;
	struct perfring_callchain chain = sample->callchain;

	for (uint64_t address; perfring_callchain_next(&chain, &address);)
		sink = address;
	for (uint32_t i = 0; i < sample->read.count; i++) {
		const struct perfring_read_value read = perfring_read_get(&sample->read, i);

		sink = read.value + read.id + read.lost;
	}
	touch_bytes(sample->raw.data, sample->raw.size);
	touch_bytes(sample->stack.data, sample->stack_room);
	touch_bytes(sample->stack.data, sample->stack.size);
	touch_bytes(sample->aux.data, sample->aux.size);
	touch_bytes(branches->entries, branches->count * sizeof(*branches->entries));
	touch_bytes(branches->event_ids, branches->event_id_count * sizeof(uint64_t));
	touch_bytes(branches->counters,
		    branches->counters ? branches->count * sizeof(uint64_t) : 0);
	touch_registers(&sample->user_regs, arch);
	touch_registers(&sample->intr_regs, arch);
}

static void touch_cpus(const void *map)
{
	for (uint32_t place = 0; place < 1024 && perfring_cpu_map_next(map, &place) >= 0;)
		sink = place;
}

static void touch_tail(const struct perfring_record *record)
{
	const struct perfring_record_type *type = perfring_record_type_of(record->type);
	const char *tail;

	if (!type)
		return;
	touch_bytes(record->data, type->fixed_size);
	tail = (const char *)record->data + type->fixed_size;
	if (type->tail == PERFRING_TAIL_STRING)
		touch_string(tail);
	else if (type->tail)
		touch_bytes(tail,
			    (size_t)((const perfring_word *)(const void *)tail)[-1] * type->tail);
	else if (record->type == PERFRING_RECORD_CPU_MAP ||
		 (record->type == PERFRING_RECORD_EVENT_UPDATE &&
		  record->event_update->kind == PERFRING_UPDATE_CPUS))
		touch_cpus(tail);
	else if (record->type == PERFRING_RECORD_TEXT_POKE)
		touch_bytes(tail, (size_t)record->text_poke->old_len + record->text_poke->new_len);
	else if (record->type == PERFRING_RECORD_ATTR)
		touch_bytes(&record->attr->attr, record->attr->attr.size);
}

static int handle(const struct perfring_record *record, const struct perfring_sample *sample,
		  void *arch)
{
	struct perfring_tally tally = { 0 };

	assert(sample->size <= record->size);
	touch_sample(sample, *(unsigned int *)arch);
	touch_tail(record);
	perfring_tally_add(&tally, record, sample);
	sink = perfring_tally_lost(&tally);
	return 0;
}

/* In a copy of its own size, since what lies around a record is memory that ASan allows. */
int touch_record(const struct perfring_record *record, unsigned int arch)
{
	static const struct perfring_handlers handlers = { .other = handle };
	struct perfring_record alone = *record;
	void *copy = malloc(record->size);
	int result;

	assert(copy && (uintptr_t)record->data % 8 == 0);
	alone.data = memcpy(copy, record->data, record->size);
	sink = perfring_record_time(&alone);
	result = perfring_dispatch(&handlers, &alone, &arch);
	free(copy);
	return result;
}
