/* SPDX-License-Identifier: MIT */
/* Usage: sdk_event_attrs PMU_ROOT EVENTS. Prints each event's attr, under perf's field names. */
#include <err.h>
#include <inttypes.h>
#include <perfring/config.h>
#include <stdio.h>

#include "linux/events/syntax.h"

#define PRINT(field) printf("%" PRIu32 " " #field " %" PRIu64 "\n", index, (uint64_t)attr->field)

static void print_attr(uint32_t index, const struct perfring_attr *attr)
{
	PRINT(type);
	PRINT(config);
	PRINT(config1);
	PRINT(config2);
	PRINT(bp_type);
	PRINT(pinned);
	PRINT(exclusive);
	PRINT(exclude_user);
	PRINT(exclude_kernel);
	PRINT(exclude_hv);
	PRINT(exclude_idle);
	PRINT(exclude_host);
	PRINT(exclude_guest);
	PRINT(precise_ip);
}

int main(int argc, char **argv)
{
	static char memory[64 * 1024];
	struct perfring_arena arena = perfring_arena_over(memory, sizeof(memory));
	struct perfring_diagnosis diagnosis = { 0 };
	struct perfring_event_list list;

	if (!PERFRING_CONFIG_EVENTS || argc != 3)
		errx(2, "give a PMU root and events, to a build with CONFIG_PERFRING_EVENTS");
	if (perfring_events_parse(&list, argv[2], argv[1], &arena, &diagnosis))
		errx(1, "%s", diagnosis.text);
	for (uint32_t i = 0; i < list.count; i++)
		print_attr(i, &list.events[i].attr);
	return 0;
}
