/* SPDX-License-Identifier: MIT */
/* The library's profile.proto, gzipped. */
#include <zlib.h>

#include "common/source_lines.h"
#include "convert/convert.h"

struct gzip {
	const struct conversion *conversion;
	gzFile file;
};

static void write_gzipped(const void *bytes, size_t size, void *context)
{
	const struct gzip *gzip = context;

	if (gzfwrite(bytes, 1, size, gzip->file) != size)
		output_failed(gzip->conversion, errno);
}

static int write_pprof(const struct conversion *conversion, const struct perfring_export *source)
{
	struct gzip gzip = { conversion, allocated(gzdopen(open_output(conversion), "wb")) };
	struct perfring_output out = { .write = write_gzipped, .context = &gzip };
	struct perfring_lines *lines = PERFRING_CONFIG_LINES ? create_source_lines() : NULL;
	const int error = perfring_export_pprof(source, lines, &out);

	if (PERFRING_CONFIG_LINES)
		perfring_lines_free(lines);
	if (gzclose(gzip.file) != Z_OK)
		output_failed(conversion, errno);
	return error;
}

int convert_to_pprof(struct conversion *conversion)
{
	return convert_profile(conversion, PERFRING_KEEP_ADDRESSES, write_pprof);
}
