/* SPDX-License-Identifier: MIT */
/* A recording may have only a module's name. A root file system's modules.dep has its file. */
#include <string.h>

#include "base/procfs.h"
#include "symbol/search.h"

/* Whether "kernel/sound/snd-pcm.ko.xz" is the file of "[snd_pcm]". */
static bool is_file_of(const char *path, const char *module)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	for (module++; *module && *module != ']'; module++, name++)
		if (*module != (*name == '-' ? '_' : *name))
			return false;
	return !strncmp(name, ".ko", 3);
}

static bool find_under(struct perfring_search *search, const struct perfring_root *root,
		       struct perfring_found *found)
{
	static const char list_name[] = "modules.dep";
	char list[sizeof("/lib/modules//") + sizeof(search->state->os_release) + sizeof(list_name)];
	char *name = stpcpy(stpcpy(stpcpy(list, "/lib/modules/"), search->state->os_release), "/");
	struct perfring_scan scan;
	uint64_t buffer[128];
	char *line;

	stpcpy(name, list_name);
	scan = perfring_scan_open(perfring_search_open(search, root, list, found->path), buffer,
				  sizeof(buffer));
	/* Each line is "FILE: FILES THAT IT NEEDS". */
	while ((line = perfring_scan_line(&scan))) {
		char *colon = strchr(line, ':');

		if (!colon)
			continue;
		*colon = '\0';
		if (is_file_of(line, search->entry->image.name))
			break;
	}
	perfring_scan_close(&scan);
	*name = '\0';
	return line && perfring_try_elf(search, root, found, "%s%s", list, line);
}

bool perfring_load_installed_module(struct perfring_search *search)
{
	struct perfring_found found = { .file.fd = -1 };
	struct perfring_image_entry *entry = search->entry;
	struct perfring_root root;
	bool named = false;

	for (uint32_t index = 0; !named && search->state->os_release[0] && !entry->anchor &&
				 perfring_next_root(search, &index, &root);) {
		named = find_under(search, &root, &found) && found.elf.type == ET_REL &&
			perfring_elf_add_symbols(&found.elf, SHT_SYMTAB, &entry->own_table,
						 &search->state->symbol_pool, NULL, NULL);
		perfring_found_close(&found);
	}
	if (named) {
		entry->addressing = PERFRING_BY_MAP;
		entry->bias = 0;
		perfring_keep_file(search, found.path);
	}
	return named;
}
