/* SPDX-License-Identifier: MIT */
/* A line for each stack, as flamegraph.pl takes them. */
#include <inttypes.h>

#include "export/fold.h"

int perfring_export_folded(const struct perfring_export *source, struct perfring_output *out)
{
	static const struct perfring_syntax syntax = { .instead[';'] = "\\x3b" };
	static const struct perfring_fold_style style = {
		&syntax, ';', { ';', ';' }, { ' ', ' ' }, UINT32_MAX,
	};
	struct perfring_folded folded;
	const int error = perfring_fold(source, &style, &folded);

	for (uint32_t i = 0; i < folded.count; i++) {
		const struct perfring_folded_stack *stack = &folded.stacks[i];

		for (uint32_t level = 0; level < stack->depth; level++)
			perfring_put(out, folded.dictionary[stack->words[level]]);
		perfring_put_format(out, "%" PRIu64 "\n", stack->weight);
	}
	/* The format has no comments, and any weight would change the other stacks' shares. */
	if (!error && source->lost)
		perfring_put_format(out, "[%" PRIu64 " records lost] 0\n", source->lost);
	perfring_folded_free(&folded);
	return error;
}
