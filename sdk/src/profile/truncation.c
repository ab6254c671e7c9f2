/* SPDX-License-Identifier: MIT */
/* Tells a stack that was cut from a whole one. */
#include <perfring/profile.h>
#include <string.h>

struct outer_end {
	uint32_t frames;
	bool has_user_frames;
	struct {
		uint64_t address;
		enum perfring_mode mode;
	} last, before_last;
};

static struct outer_end outer_end_of(struct perfring_callchain chain)
{
	struct outer_end end = { 0 };

	for (uint64_t address; perfring_callchain_next(&chain, &address); end.frames++) {
		end.before_last = end.last;
		end.last.address = address;
		end.last.mode = chain.mode;
		end.has_user_frames |= chain.mode == PERFRING_MODE_USER;
	}
	return end;
}

static const char *caller_name(const struct perfring_sample *sample, enum perfring_mode mode,
			       uint64_t return_address)
{
	struct perfring_location place;

	perfring_machine_locate(sample->machine, sample, mode, return_address - PERFRING_INTO_CALL,
				&place);
	return place.function ? place.function : "";
}

/* The kernel does not say whether a stack that just fills its limit went on. Its last frame may. */
static bool reaches_start(const struct perfring_sample *sample, const struct outer_end *end)
{
	static const char *const starts[] = {
		"_start",
		"__libc_start_main",
		"__libc_start_call_main",
		"start_thread",
		"thread_start",
		"clone",
		"__clone",
		"clone3",
		"__clone3",
		"__libc_init",
		"__start_thread",
		"runtime.goexit.abi0",
		"runtime.goexit",
		"ret_from_fork",
		"ret_from_fork_asm",
	};
	const char *name;

	if (!end->last.address)
		return true;
	name = caller_name(sample, end->last.mode, end->last.address);
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(starts); i++)
		if (!strcmp(name, starts[i]))
			return true;
	/* What calls main() often has no symbol. */
	return end->frames > 1 &&
	       !strcmp(caller_name(sample, end->before_last.mode, end->before_last.address),
		       "main");
}

bool perfring_stack_is_truncated(const struct perfring_event *event,
				 const struct perfring_sample *sample)
{
	const struct perfring_attr *attr = &event->attr;
	const uint32_t limit =
		attr->sample_max_stack ? attr->sample_max_stack : PERFRING_DEFAULT_MAX_STACK;
	struct outer_end end;

	if (perfring_callchain_has_cut_mark(sample->callchain))
		return true;
	if (sample->callchain.count < limit && !sample->stack.size)
		return false;
	end = outer_end_of(sample->callchain);
	/* Those are an unwinder's, which has not marked them. */
	if (end.has_user_frames && attr->exclude_callchain_user)
		return false;
	/* The callers are in a stack copy that nothing could unwind. */
	if (!end.has_user_frames && sample->stack.size && attr->exclude_callchain_user)
		return true;
	return end.frames == limit && !reaches_start(sample, &end);
}
