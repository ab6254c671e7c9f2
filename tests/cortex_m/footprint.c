/* SPDX-License-Identifier: MIT */
/* Each call that firmware makes, as a function for the linker to keep. It is C and C++ at once. */
#include <perfring/perfring.h>

#define FRAME_FIELDS(FIELD, ARRAY) FIELD(uint32_t, number) FIELD(uint32_t, load)
PERFRING_LAYOUT(motor, frame, 1, FRAME_FIELDS)

PERFRING_BEGIN_DECLS
int start(const struct perfring_stream_options *options);
void stamp(struct perfring_stamp *now);
void step(void);
void describe(void);
bool emit(const struct motor_frame *frame);
PERFRING_END_DECLS

static struct perfring_emitter emitter;
static struct perfring_systick systick;
static struct perfring_stream stream;

void stamp(struct perfring_stamp *now)
{
	now->pid = now->tid = PERFRING_FIRMWARE_PID;
	now->time = perfring_systick_now(&systick);
}

PERFRING_TIMER_HANDLER(timer_handler, pc)
{
	perfring_emit_sample(&emitter, pc);
}

int start(const struct perfring_stream_options *options)
{
	static uint64_t memory[PERFRING_EMITTER_MEMORY(1024, 64) / 8];
	const int error = perfring_emitter_init(&emitter, 1024, memory, sizeof(memory));

	if (error)
		return error;
	emitter.stamp = stamp;
	perfring_stream_start(&stream, &emitter, options);
	return perfring_systick_start(&systick, 48000000, 997);
}

void step(void)
{
	perfring_stream_step(&stream);
}

void describe(void)
{
	const struct perfring_layout *const layouts[] = { motor_frame_layout(), NULL };

	perfring_stream_describe(&stream, layouts);
}

bool emit(const struct motor_frame *frame)
{
	return motor_frame_emit(&emitter, frame);
}
