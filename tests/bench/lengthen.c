/* SPDX-License-Identifier: MIT */
/*
 * Makes a long recording from a short one of one event, by repeating its samples at later times.
 * Prints how many samples it wrote. Usage: lengthen IN OUT MB [HOLE_MB]
 *
 * The hole is an AUXTRACE payload that takes no disk space. It follows the first copy.
 */
#include <err.h>
#include <inttypes.h>
#include <perfring/sample.h>
#include <stdio.h>
#include <stdlib.h>

#define MB 1000000ULL
#define NS_BETWEEN_COPIES 60000000000ULL

/* Words of a file's header. */
enum {
	ATTRS_OFFSET = 3,
	DATA_OFFSET = 5,
	DATA_SIZE = 6,
	FEATURE_BITS = 9,
	HEADER_WORDS = 13
};

static perfring_word in[1 << 20];
static FILE *out;

static void put(const void *bytes, size_t size)
{
	if (fwrite(bytes, 1, size, out) != size)
		err(1, "cannot write");
}

static uint64_t position(void)
{
	return (uint64_t)ftello(out);
}

static void seek(uint64_t offset)
{
	if (fseeko(out, (off_t)offset, SEEK_SET))
		err(1, "cannot seek");
}

static void put_hole(uint64_t size)
{
	const struct perfring_record_auxtrace record = {
		.header = { PERFRING_RECORD_AUXTRACE, 0, sizeof(record) },
		.size = size,
	};

	put(&record, sizeof(record));
	seek(position() + size);
}

/* Returns the number of samples. */
static uint64_t put_copy(size_t start, size_t end, bool first)
{
	static const struct perfring_header round = { PERFRING_RECORD_FINISHED_ROUND, 0,
						      sizeof(round) };
	const struct perfring_attr *attr = (const void *)&in[in[ATTRS_OFFSET] / 8];
	const uint64_t before_time =
		PERFRING_SAMPLE_IDENTIFIER | PERFRING_SAMPLE_IP | PERFRING_SAMPLE_TID;
	const size_t time_word = 1 + (size_t)__builtin_popcountll(attr->sample_type & before_time);
	uint64_t samples = 0;

	for (size_t word = start; word < end;) {
		const struct perfring_record record = perfring_record_at(&in[word], NULL);

		if (record.type == PERFRING_RECORD_FINISHED_ROUND)
			put(&round, sizeof(round));
		else if (first || record.type == PERFRING_RECORD_SAMPLE)
			put(record.data, record.size);
		if (record.type == PERFRING_RECORD_SAMPLE) {
			in[word + time_word] += NS_BETWEEN_COPIES;
			samples++;
		}
		word += record.size / 8;
	}
	return samples;
}

/* The table at `end` has an offset and a size for each feature. */
static void move_features(size_t end, uint64_t distance)
{
	size_t entry = end;

	for (size_t word = FEATURE_BITS; word < HEADER_WORDS; word++)
		for (uint64_t bits = in[word]; bits; bits &= bits - 1, entry += 2)
			if (in[entry] >= end * 8)
				in[entry] += distance;
}

int main(int argc, char **argv)
{
	uint64_t samples, hole, goal;
	size_t size, start, end;
	FILE *file;

	if (argc < 4)
		errx(2, "usage: lengthen IN OUT MB [HOLE_MB]");
	file = fopen(argv[1], "r");
	out = fopen(argv[2], "w");
	if (!file || !out)
		err(1, "cannot open the files");
	size = fread(in, 1, sizeof(in), file);
	if (size == sizeof(in) || fclose(file))
		errx(1, "%s is too long", argv[1]);
	start = (size_t)(in[DATA_OFFSET] / 8);
	end = start + (size_t)(in[DATA_SIZE] / 8);
	hole = argc > 4 ? strtoull(argv[4], NULL, 10) * MB : 0;
	goal = strtoull(argv[3], NULL, 10) * MB + hole;

	put(in, start * 8);
	samples = put_copy(start, end, true);
	if (hole)
		put_hole(hole);
	while (samples && position() < goal)
		samples += put_copy(start, end, false);
	in[DATA_SIZE] = position() - start * 8;
	move_features(end, position() - end * 8);
	put(&in[end], size - end * 8);
	seek(0);
	put(in, HEADER_WORDS * sizeof(in[0]));
	printf("%" PRIu64 "\n", samples);
	return fclose(out) != 0;
}
