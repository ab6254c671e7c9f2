/* SPDX-License-Identifier: MIT */
/*
 * The shared ring of <perfring/emitter.h>, for spin: one step for each access to shared memory, which
 * is sequentially consistent here. A signal handler is one more writer. Sizes count words.
 *
 * With STOPS, a writer may stop for good between its reserve and its commit. FAULT puts in a bug.
 */
#define SIZE 4
#define WRAP 16 /* of positions */
#ifndef WRITERS
#define WRITERS 2
#endif
#define RECORDS 2 /* of each */

#define distance(from, to) (((to) + WRAP - (from)) % WRAP)
#define size_of(id) (1 + (id) % 2)

byte head = WRAP - 1, tail = WRAP - 1, reserved = WRAP - 1, committed = WRAP - 1, dropped;
byte data[SIZE + 1]; /* each word of a record holds its id; the last is the room behind the end */

/* What only the checks know. */
#define PENDING 0
#define RESERVED 1
#define COMMITTED 2
#define ARRIVED 3
#define DROPPED 4
byte fate[WRITERS * RECORDS];
byte writers_done;
bool has_stopped;

active [WRITERS] proctype writer()
{
	byte id = _pid * RECORDS, position, used, mine, shown;

next:
	if
	:: id == (_pid + 1) * RECORDS -> goto done
	:: else
	fi;
reserve:
	position = reserved;
	used = distance(tail, position);
	if
	:: used < SIZE && size_of(id) < SIZE - used || FAULT == 1 ->
		atomic {
			if
			:: reserved == position || FAULT == 2 ->
				reserved = (position + size_of(id)) % WRAP;
				fate[id] = RESERVED
			:: else -> goto reserve
			fi
		}
	:: else ->
		atomic {
			if
			:: reserved != position && FAULT != 3 -> goto reserve
			:: else -> assert(distance(position, tail) == 0 || used < SIZE)
			fi
		}
		atomic { dropped++; fate[id] = DROPPED; id++; position = 0; used = 0; goto next }
	fi;

	data[position % SIZE] = id;
	if
	:: STOPS -> has_stopped = true; goto done
	:: true
	fi;
	if
	:: size_of(id) == 2 -> data[position % SIZE + 1] = id
	:: else
	fi;

	if
	:: position % SIZE + size_of(id) > SIZE && FAULT != 4 -> data[0] = data[SIZE]
	:: else
	fi;
	atomic {
		committed = (committed + size_of(id)) % WRAP;
		mine = committed;
		fate[id] = COMMITTED;
		position = 0;
		used = 0
	}
	if
	:: mine == reserved || FAULT == 5 ->
publish:
		shown = head;
		atomic {
			if
			:: (distance(shown, mine) == 0 || distance(shown, mine) > SIZE) && FAULT != 6
			:: else ->
				if
				:: head == shown -> head = mine
				:: else -> goto publish
				fi
			fi
		}
	:: else
	fi;
	atomic { id++; mine = 0; shown = 0; goto next }
done:
	writers_done++
}

active proctype reader()
{
	byte position = WRAP - 1, batch_end, id, drops;

	do
	:: atomic { head != position -> batch_end = head }
		assert(distance(position, batch_end) < SIZE);
		do
		:: position == batch_end -> break
		:: else ->
			d_step {
				id = data[position % SIZE];
				assert(fate[id] == COMMITTED && data[(position + size_of(id) - 1) % SIZE] == id);
				fate[id] = ARRIVED;
				position = (position + size_of(id)) % WRAP;
				id = 0
			}
		od;
		tail = position
	:: writers_done == WRITERS && head == position -> break
	od;

	/* Only a writer that has stopped keeps records from the reader. */
	for (id : 0 .. WRITERS * RECORDS - 1) {
		assert(fate[id] == ARRIVED || fate[id] == DROPPED || has_stopped);
		drops = drops + (fate[id] == DROPPED)
	}
	assert(drops == dropped && (reserved != position) == has_stopped)
}
