/* SPDX-License-Identifier: MIT */
/* A delay as a timeline of threads, in SVG. Names are only ever the text of an element. */
#include <inttypes.h>
#include <perfring/export.h>

#include "export/buffer.h"

/* Pixels. A column of a lane is one. */
#define MARGIN 10U
#define LABELS 220U
#define COLUMNS 960U
#define WIDTH (2 * MARGIN + LABELS + COLUMNS)
#define LEFT (MARGIN + LABELS)
#define HEADER 76U
#define LANE 28U
#define FOOTER 60U
#define TICKS 8U
#define LEGEND_STEP 120U

static const char style[] = "<style>\n"
			    "svg { background: #fdfcfa }\n"
			    "text { font: 13px system-ui, sans-serif; fill: #1f2328 }\n"
			    "#heading { font-size: 18px; font-weight: 600 }\n"
			    "#delay { fill: #fff1c2 }\n"
			    ".note { fill: #59636e }\n"
			    ".running { fill: #1a7f64 }\n"
			    ".runnable { fill: #e69f00 }\n"
			    ".blocked { fill: #8c959f }\n"
			    ".interrupts { fill: #a040c0 }\n"
			    ".unknown { fill: none; stroke: #8c959f; stroke-dasharray: 2 }\n"
			    "</style>\n";

/* They differ in height too, for those who cannot tell the colours apart. */
static const uint32_t heights[PERFRING_STATE_COUNT] = {
	[PERFRING_STATE_RUNNING] = 18, [PERFRING_STATE_RUNNABLE] = 10,
	[PERFRING_STATE_BLOCKED] = 3,  [PERFRING_STATE_INTERRUPTED] = 24,
	[PERFRING_STATE_UNKNOWN] = 10,
};

static void put_name(struct perfring_output *out, const char *name)
{
	perfring_escape(out, name, strlen(name), &perfring_xml_syntax);
}

static void put_ms(struct perfring_output *out, uint64_t ns)
{
	perfring_put_format(out, "%" PRIu64 ".%03" PRIu64 " ms", ns / 1000000, ns / 1000 % 1000);
}

static void put_thread(struct perfring_output *out, const struct perfring_scene *scene,
		       uint32_t lane)
{
	const struct perfring_thread *thread =
		&scene->schedule->timelines[scene->lanes[lane]].thread;

	put_name(out, thread->name);
	perfring_put_format(out, " (%" PRIu32 ")", thread->tid);
}

static uint32_t x_of(const struct perfring_scene *scene, uint64_t time)
{
	return LEFT + (uint32_t)((double)(time - scene->start) /
				 (double)(scene->end - scene->start) * COLUMNS);
}

static void open_box(struct perfring_output *out, enum perfring_state state, uint32_t x,
		     uint32_t middle, uint32_t width)
{
	perfring_put_format(
		out, "<rect class=\"%s\" x=\"%u\" y=\"%u\" width=\"%u\" height=\"%u\"><title>%s",
		perfring_state_name(state), x, middle - heights[state] / 2, width, heights[state],
		perfring_state_name(state));
}

static void draw_lane(struct perfring_output *out, const struct perfring_scene *scene,
		      uint32_t lane)
{
	const uint32_t middle = HEADER + lane * LANE + LANE / 2;

	perfring_put_format(out, "<g class=\"lane\"><text x=\"%u\" y=\"%u\">", MARGIN, middle + 4);
	put_thread(out, scene, lane);
	perfring_put(out, "</text>\n");
	for (uint32_t first = 0, end; first < COLUMNS; first = end) {
		const enum perfring_state state = perfring_scene_state(scene, lane, first, COLUMNS);

		if (state == PERFRING_STATE_COUNT)
			break;
		for (end = first + 1;
		     end < COLUMNS && perfring_scene_state(scene, lane, end, COLUMNS) == state;)
			end++;
		open_box(out, state, LEFT + first, middle, end - first);
		perfring_put(out, ", about ");
		put_ms(out, perfring_scene_time(scene, end, COLUMNS) -
				    perfring_scene_time(scene, first, COLUMNS));
		perfring_put(out, "</title></rect>\n");
	}
	perfring_put(out, "</g>\n");
}

static void draw_header(struct perfring_output *out, const struct perfring_scene *scene)
{
	const struct perfring_delay *delay = scene->delay;

	perfring_put_format(out, "<text id=\"heading\" x=\"%u\" y=\"28\">", MARGIN);
	put_thread(out, scene, 0);
	perfring_put(out, ": ");
	put_name(out, delay->name);
	perfring_put(out, delay->is_unfinished ? ", at least " : ", ");
	put_ms(out, perfring_delay_ns(delay));
	perfring_put_format(out, " at %" PRIu64 ".%06" PRIu64 " s</text>\n",
			    delay->start / 1000000000, delay->start / 1000 % 1000000);
	for (uint32_t state = 0; state < PERFRING_STATE_COUNT; state++) {
		open_box(out, (enum perfring_state)state, LEFT + state * LEGEND_STEP, 52, 20);
		perfring_put_format(
			out, "</title></rect><text class=\"note\" x=\"%u\" y=\"56\">%s</text>\n",
			LEFT + state * LEGEND_STEP + 26,
			perfring_state_name((enum perfring_state)state));
	}
}

/* Times count from the delay's start. */
static void draw_axis(struct perfring_output *out, const struct perfring_scene *scene)
{
	const struct perfring_delay *delay = scene->delay;
	const uint32_t height = scene->lane_count * LANE, left = x_of(scene, delay->start);

	perfring_put_format(out,
			    "<rect id=\"delay\" x=\"%u\" y=\"%u\" width=\"%u\" height=\"%u\"/>\n",
			    left, HEADER, x_of(scene, delay->end) - left, height);
	for (uint32_t tick = 0; tick <= TICKS; tick++) {
		const uint64_t ns = perfring_delay_ns(delay) / TICKS * tick;
		const uint32_t x = x_of(scene, delay->start + ns);

		perfring_put_format(
			out,
			"<path stroke=\"#8c959f\" d=\"M%u %uv6\"/>"
			"<text class=\"note\" text-anchor=\"middle\" x=\"%u\" y=\"%u\">",
			x, HEADER + height, x, HEADER + height + 22);
		put_ms(out, ns);
		perfring_put(out, "</text>\n");
	}
}

void perfring_export_timeline(const struct perfring_scene *scene, struct perfring_output *out)
{
	const uint32_t height = HEADER + scene->lane_count * LANE + FOOTER;

	perfring_put_format(out,
			    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
			    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" "
			    "viewBox=\"0 0 %u %u\">\n",
			    WIDTH, height, WIDTH, height);
	perfring_put(out, style);
	draw_header(out, scene);
	draw_axis(out, scene);
	for (uint32_t lane = 0; lane < scene->lane_count; lane++)
		draw_lane(out, scene, lane);
	perfring_put(out, "</svg>\n");
}
