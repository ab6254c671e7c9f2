/* SPDX-License-Identifier: MIT */
/* A machine's allocator. When the pool is empty, exited threads and unused images give way. */
#include "symbol/state.h"

static void *take(struct perfring_machine_state *state, struct perfring_spares *spares, size_t size)
{
	do {
		void *room = spares->first ? spares->first : perfring_pool_take(&state->pool, size);

		if (spares->first)
			spares->first = *(void **)room;
		if (room)
			return room;
	} while (state->drop_thread(state) || state->drop_image(state));
	state->machine->dropped++;
	return NULL;
}

/* A node never goes back to the pool, so exited threads must not draw all of it out. */
void *perfring_take_node(struct perfring_machine_state *state, struct perfring_spares *spares,
			 size_t size)
{
	const size_t cost = size + PERFRING_POOL_OVERHEAD;

	if (!spares->first && state->oldest_dead && state->grace >= cost)
		state->grace -= cost;
	else
		while (!spares->first && state->drop_thread(state))
			;
	return take(state, spares, size);
}

void *perfring_machine_take(struct perfring_machine_state *state, size_t size)
{
	return take(state, &(struct perfring_spares){ NULL }, size);
}

void perfring_give_node(struct perfring_spares *spares, void *node)
{
	*(void **)node = spares->first;
	spares->first = node;
}
