/* SPDX-License-Identifier: MIT */
/*
 * The demo's workload: it finds the commonest words of some files, again and again.
 * Usage: count_words CPU_MILLISECONDS PATTERN
 */
#include <fcntl.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SLOTS 16384U
#define WORDS_MAX (SLOTS / 2)

static struct word {
	char text[28];
	unsigned int count;
} table[SLOTS], *ranking[WORDS_MAX];
static unsigned int word_count;

static bool is_letter(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static unsigned int hash_text(const char *text)
{
	unsigned int hash = 5381;

	while (*text)
		hash = hash * 33 + (unsigned char)*text++;
	return hash;
}

static int compare_text(const char *one, const char *other)
{
	while (*one && *one == *other)
		one++, other++;
	return *one - *other;
}

static struct word *find_slot(const char *text)
{
	unsigned int slot = hash_text(text) % SLOTS;

	while (table[slot].count && compare_text(table[slot].text, text))
		slot = (slot + 1) % SLOTS;
	return &table[slot];
}

static void count_word(const struct word *word)
{
	struct word *slot = find_slot(word->text);

	if (!slot->count) {
		if (word_count == WORDS_MAX)
			return;
		*slot = *word;
		ranking[word_count++] = slot;
	}
	slot->count++;
}

/* Returns where it ends. */
static const char *next_word(const char *text, struct word *word)
{
	while (*text && !is_letter(*text))
		text++;
	for (size_t length = 0; is_letter(*text); text++)
		if (length < sizeof(word->text) - 1)
			word->text[length++] = *text;
	return text;
}

static void count_text(const char *text)
{
	while (*text) {
		struct word word = { 0 };

		text = next_word(text, &word);
		if (word.text[0])
			count_word(&word);
	}
}

static const char *read_file(const char *path)
{
	static char text[1 << 20];
	const int fd = open(path, O_RDONLY);
	const ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);

	if (size < 0) {
		perror(path);
		exit(EXIT_FAILURE);
	}
	close(fd);
	text[size] = '\0';
	return text;
}

static void count_files(char **paths)
{
	memset(table, 0, sizeof(table));
	word_count = 0;
	while (*paths)
		count_text(read_file(*paths++));
}

static bool ranks_before(const struct word *one, const struct word *other)
{
	return one->count != other->count ? one->count > other->count
					  : compare_text(one->text, other->text) < 0;
}

static void insert_word(unsigned int at, unsigned int gap)
{
	struct word *word = ranking[at];

	for (; at >= gap && ranks_before(word, ranking[at - gap]); at -= gap)
		ranking[at] = ranking[at - gap];
	ranking[at] = word;
}

/* Shell's sort. */
static void rank_words(void)
{
	for (unsigned int gap = word_count / 2; gap; gap /= 2)
		for (unsigned int at = gap; at < word_count; at++)
			insert_word(at, gap);
}

int main(int argc, char **argv)
{
	glob_t files;

	if (argc != 3 || glob(argv[2], 0, NULL, &files))
		return EXIT_FAILURE;
	do {
		count_files(files.gl_pathv);
		rank_words();
	} while (clock() / (CLOCKS_PER_SEC / 1000) < strtol(argv[1], NULL, 10));
	printf("%u words; the commonest is '%s'\n", word_count, word_count ? ranking[0]->text : "");
	globfree(&files);
	return EXIT_SUCCESS;
}
