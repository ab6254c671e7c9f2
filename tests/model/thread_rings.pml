/* SPDX-License-Identifier: MIT */
/*
 * The protocol of <perfring/internal/thread_rings.h>, for spin: one step for each access to shared
 * memory, which is sequentially consistent here. A signal handler is one more writer. A record is
 * two words, and positions count records.
 *
 * A writer may die before its commit, or after it with the ring still held. FAULT puts in a bug.
 */
#define RINGS 2
#define SIZE 1
#ifndef WRITERS
#define WRITERS 2
#endif
#ifndef RECORDS
#define RECORDS 2 /* of each */
#endif

#define HELD 1
#define word(ring, position, half) data[((ring) * SIZE + (position) % SIZE) * 2 + (half)]

byte owner[RINGS], head[RINGS], tail[RINGS], data[RINGS * SIZE * 2];

/* What only the checks know. A record that finds no ring is dropped, or takes the shared one. */
#define PENDING 0
#define COMMITTED 1
#define ARRIVED 2
#define NO_RING 3
byte fate[WRITERS * RECORDS];
bool is_dead[WRITERS];
byte writers_done;

#define may_die                                   \
	if                                        \
	:: is_dead[_pid] = true; goto done        \
	:: true                                   \
	fi

active [WRITERS] proctype writer()
{
	byte id = _pid * RECORDS, ring, tries, seen, position;

next:
	if
	:: id == (_pid + 1) * RECORDS -> goto done
	:: else -> tries = 0
	fi;
find:
	atomic {
		if
		:: tries == RINGS -> fate[id] = NO_RING; id++; goto next
		:: else -> seen = owner[ring]
		fi
	}
	atomic {
		if
		:: !(seen & HELD) && (owner[ring] == seen || FAULT == 1) ->
			owner[ring] = 2 * (_pid + 1) + HELD; seen = 0
		:: else -> seen = 0; goto other
		fi
	}
	position = head[ring];
	if
	:: position - tail[ring] >= SIZE && FAULT != 2 -> owner[ring] = 2 * (_pid + 1); goto other
	:: else
	fi;

	word(ring, position, 0) = id;
	may_die;
	if
	:: FAULT == 3 -> head[ring] = position + 1
	:: else
	fi;
	word(ring, position, 1) = id;
	atomic { head[ring] = position + 1; fate[id] = COMMITTED; position = 0 }
	may_die;
	atomic { owner[ring] = 2 * (_pid + 1); id++; goto next }
other:
	atomic { ring = (ring + 1) % RINGS; tries++; position = 0; goto find }
done:
	writers_done++
}

active proctype reader()
{
	byte ring, id, holder;
	bool is_last;

	do
	:: is_last = writers_done == WRITERS;
		for (ring : 0 .. RINGS - 1) {
			do
			:: head[ring] == tail[ring] -> break
			:: else ->
				d_step {
					id = word(ring, tail[ring], 0);
					assert(fate[id] == COMMITTED && word(ring, tail[ring], 1) == id);
					fate[id] = ARRIVED;
					id = 0
				}
				tail[ring]++
			od;
			holder = owner[ring];
			atomic {
				if
				:: holder & HELD && (is_dead[holder / 2 - 1] || FAULT == 4) &&
				   owner[ring] == holder -> owner[ring] = 0
				:: else
				fi;
				holder = 0
			}
		}
		if
		:: is_last -> break
		:: else
		fi
	od;

	/* A dead writer keeps no record from the reader, and no ring from the others. */
	for (id : 0 .. WRITERS * RECORDS - 1) {
		assert(fate[id] == ARRIVED || fate[id] == NO_RING ||
		       fate[id] == PENDING && is_dead[id / RECORDS])
	}
	for (ring : 0 .. RINGS - 1) {
		assert(!(owner[ring] & HELD))
	}
}
