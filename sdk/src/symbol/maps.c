/* SPDX-License-Identifier: MIT */
/* A process's maps, in a splay tree: it needs no stack, and the hot maps stay near the root. */
#include "symbol/state.h"

/* Brings the map that holds the address to the root; if there is none, one of its neighbours. */
static struct perfring_map_node *splay(struct perfring_map_node *root, uint64_t address)
{
	struct perfring_map_node *sides[2] = { NULL, NULL }, **ends[2] = { &sides[0], &sides[1] };

	while (address < root->map.start || address >= root->map.end) {
		const int way = address >= root->map.end;
		struct perfring_map_node *child = root->child[way];

		if (child && (way ? address >= child->map.end : address < child->map.start)) {
			root->child[way] = child->child[!way];
			child->child[!way] = root;
			root = child;
			child = root->child[way];
		}
		if (!child)
			break;
		*ends[!way] = root;
		ends[!way] = &root->child[way];
		root = child;
	}
	for (int side = 0; side < 2; side++) {
		*ends[side] = root->child[side];
		root->child[side] = sides[side];
	}
	return root;
}

/* It becomes the root. */
struct perfring_map_node *perfring_maps_next(struct perfring_map_node **root, uint64_t address)
{
	struct perfring_map_node *node = *root ? splay(*root, address) : NULL, *next;

	*root = node;
	if (!node || node->map.end > address)
		return node;
	if (!node->child[1])
		return NULL;
	next = splay(node->child[1], address);
	node->child[1] = NULL;
	next->child[0] = node;
	return *root = next;
}

struct perfring_map_node *perfring_maps_find(struct perfring_map_node **root, uint64_t address)
{
	struct perfring_map_node *node = *root;

	if (!node || (address >= node->map.start && address < node->map.end))
		return node;
	*root = node = splay(node, address);
	return address >= node->map.start && address < node->map.end ? node : NULL;
}

static void remove_root(struct perfring_machine_state *state, struct perfring_map_node **root)
{
	struct perfring_map_node *node = *root;

	*root = node->child[1];
	if (node->child[0]) {
		*root = splay(node->child[0], node->map.start);
		(*root)->child[1] = node->child[1];
	}
	perfring_image_release(state, node->image);
	perfring_give_node(&state->spare_maps, node);
}

/* The map overlaps none, and something else holds its image. */
static void insert(struct perfring_machine_state *state, struct perfring_map_node **root,
		   struct perfring_map map, struct perfring_image_entry *image)
{
	struct perfring_map_node *node =
		perfring_take_node(state, &state->spare_maps, sizeof(*node));

	if (!node)
		return;
	*node = (struct perfring_map_node){ map, image, { NULL, NULL } };
	perfring_image_hold(state, image);
	if (*root) {
		struct perfring_map_node *neighbour = splay(*root, map.start);
		const int side = neighbour->map.start > map.start;

		node->child[side] = neighbour;
		node->child[!side] = neighbour->child[!side];
		neighbour->child[!side] = NULL;
	}
	*root = node;
}

void perfring_maps_add(struct perfring_machine_state *state, struct perfring_map_node **root,
		       struct perfring_map map, struct perfring_image_entry *image)
{
	struct perfring_map_node *old;

	if (map.end <= map.start)
		return;
	while ((old = perfring_maps_next(root, map.start)) && old->map.start < map.end) {
		const struct perfring_map rest = { map.end, old->map.end,
						   old->map.offset + (map.end - old->map.start),
						   old->map.prot, old->map.flags };

		if (old->map.start < map.start) {
			old->map.end = map.start;
			if (rest.end > rest.start)
				insert(state, root, rest, old->image);
		} else if (rest.end > rest.start) {
			old->map = rest;
		} else {
			remove_root(state, root);
		}
	}
	if (image)
		insert(state, root, map, image);
}

void perfring_maps_copy(struct perfring_machine_state *state, struct perfring_map_node **to,
			struct perfring_map_node **from)
{
	for (const struct perfring_map_node *node = perfring_maps_next(from, 0); node;
	     node = perfring_maps_next(from, node->map.end))
		insert(state, to, node->map, node->image);
}

void perfring_maps_clear(struct perfring_machine_state *state, struct perfring_map_node **root)
{
	while (*root)
		remove_root(state, root);
}
