/* SPDX-License-Identifier: MIT */
/* A flame graph that is whole without its script. Names are only ever the text of an element. */
#include <inttypes.h>
#include <stdlib.h>

#include "convert_profile.h"

/* Pixels. The script has the same margin, padding and character. */
#define WIDTH 1200
#define MARGIN 10
#define HEADER 64
#define FOOTER 34
#define ROW 17
#define PADDING 3
#define CHARACTER 6.7

#define PAPER "#fdfcfa"

/* What keeps the file under 15 MB or so, and a browser quick. */
#define BOXES_MAX 20000
#define ROWS_MAX 1024
#define NAME_CHARACTERS_MAX 300

/* A word's last character. These sort before any of a name. */
#define COMMAND "\1"
#define PROGRAM "\2"
#define KERNEL "\3"

struct graph {
	struct folded folded;
	bool off_cpu; /* a sample is a microsecond */
	uint64_t samples;
	uint64_t least; /* samples of a box that is drawn */
	uint32_t boxes, rows;
};

struct box {
	const char *word;
	uint32_t row;
	uint64_t start, samples;
};

static const char style[] =
	"<style>\n"
	"svg { background: " PAPER " }\n"
	"text { font: 11px 'DejaVu Sans Mono', Menlo, Consolas, monospace; fill: #1f2328 }\n"
	"#heading { font: 600 18px system-ui, sans-serif }\n"
	"#summary, #matched, .button { font: 13px system-ui, sans-serif; fill: #59636e }\n"
	".button { fill: #0969da }\n"
	".button, #boxes { cursor: pointer }\n"
	"#boxes g:hover rect { stroke: #1f2328 }\n"
	".caller { opacity: .5 }\n"
	".match rect { fill: #d58cf5 }\n"
	".hidden { display: none }\n"
	"</style>\n";

static const struct perfring_syntax plain_syntax;
static const struct perfring_syntax xml_syntax = {
	.instead = { ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;" },
};

/* Sorted stacks lie side by side, so a box ends where the next stack no longer shares it. */
static void for_each_box(struct graph *graph, void (*visit)(struct graph *, const struct box *))
{
	const struct folded *folded = &graph->folded;
	uint64_t starts[ROWS_MAX] = { 0 }, position = 0;

	for (uint32_t i = 0; i < folded->count; i++) {
		const struct folded_stack *stack = &folded->stacks[i];
		const uint32_t kept = i + 1 < folded->count ? shared_depth(stack, stack + 1) : 0;

		position += stack->samples;
		for (uint32_t level = kept; level < stack->depth && level < ROWS_MAX; level++) {
			const struct box box = { folded->dictionary[stack->words[level]], level + 1,
						 starts[level], position - starts[level] };

			if (box.samples >= graph->least)
				visit(graph, &box);
		}
		for (uint32_t level = kept;
		     i + 1 < folded->count && level < stack[1].depth && level < ROWS_MAX; level++)
			starts[level] = position;
	}
	if (position)
		visit(graph, &(struct box){ "all" COMMAND, 0, 0, position });
}

static void count_box(struct graph *graph, const struct box *box)
{
	graph->boxes++;
	if (box->row >= graph->rows)
		graph->rows = box->row + 1;
}

static void choose_boxes(struct graph *graph)
{
	do {
		graph->least = graph->least ? 2 * graph->least : 1;
		graph->boxes = graph->rows = 0;
		for_each_box(graph, count_box);
	} while (graph->boxes > BOXES_MAX);
}

/* The bytes of the first `characters`, of `size` bytes of UTF-8. */
static size_t size_of_start(const char *text, size_t size, size_t characters)
{
	for (size_t at = 0; at < size; at++)
		if (((uint8_t)text[at] & 0xc0) != 0x80 && !characters--)
			return at;
	return size;
}

static void put_shortened(const char *name, size_t size, size_t characters)
{
	const bool fits = size_of_start(name, size, characters) == size;

	text_escaped(name, fits ? size : size_of_start(name, size, characters - 1), &xml_syntax);
	if (!fits)
		text_put("\xe2\x80\xa6");
}

/* A name has the same colour in every graph. */
static uint32_t colour_of(const char *name, size_t size)
{
	uint32_t hash = 0x811c9dc5, hue, shade; /* FNV-1a */

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ (uint8_t)name[i]) * 0x1000193;
	hue = (hash >> 8) % 80;
	shade = (hash >> 20) % 24;
	if (name[size] == COMMAND[0])
		return 0xd3d8de;
	if (name[size] == KERNEL[0])
		return (120 + shade) << 16 | (175 + hue / 2) << 8 | (250 - hue / 3);
	if (name[0] == '[')
		return 0xdccdb8 + 0x010101 * (shade / 2);
	return (243 + shade / 2) << 16 | (130 + hue) << 8 | (78 + shade);
}

static void draw_box(struct graph *graph, const struct box *box)
{
	const double scale = (WIDTH - 2 * MARGIN) / (double)graph->samples;
	const double x = MARGIN + scale * (double)box->start, width = scale * (double)box->samples;
	const int characters = (int)((width - 2 * PADDING) / CHARACTER);
	const uint32_t y = HEADER + (graph->rows - 1 - box->row) * ROW;
	const size_t size = strlen(box->word) - 1;

	text_format("<g data-start=\"%" PRIu64 "\"><title>", box->start);
	put_shortened(box->word, size, NAME_CHARACTERS_MAX);
	text_format(" (%" PRIu64 " %s%s, %.2f%%)</title>", box->samples,
		    graph->off_cpu ? "microsecond" : "sample", box->samples == 1 ? "" : "s",
		    100 * (double)box->samples / (double)graph->samples);
	text_format(
		"<rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>",
		x, y, width > 2 ? width - 0.5 : width, ROW - 1, colour_of(box->word, size));
	if (characters >= 3) {
		text_format("<text x=\"%.1f\" y=\"%u\">", x + PADDING, y + ROW - 5);
		put_shortened(box->word, size, (size_t)characters);
		text_put("</text>");
	}
	text_put("</g>\n");
}

/* The script keeps these in view, over a graph that is taller than the window. */
static void open_bar(const char *id, uint32_t y, uint32_t height)
{
	text_format("<g id=\"%s\"><rect y=\"%u\" width=\"100%%\" height=\"%u\" fill=\"" PAPER
		    "\"/>\n",
		    id, y, height);
}

static void draw_header(const struct graph *graph, const struct perfring_event *event)
{
	const char *unit = graph->off_cpu ? "microseconds" : "samples";

	text_format("<text id=\"heading\" x=\"%d\" y=\"28\">%s</text>\n"
		    "<text id=\"summary\" x=\"%d\" y=\"48\">%" PRIu64 " %s",
		    MARGIN, graph->off_cpu ? "Off-CPU flame graph" : "Flame graph", MARGIN,
		    graph->samples, unit);
	if (event) {
		text_put(" of ");
		text_escaped(event->name, strnlen(event->name, NAME_CHARACTERS_MAX), &xml_syntax);
	}
	text_format(". Width is the share of %s; callers are below; the kernel is blue.", unit);
	if (graph->least > 1)
		text_format(" Frames with under %" PRIu64 " %s are not drawn or searched.",
			    graph->least, unit);
	if (graph->rows > ROWS_MAX)
		text_format(" Stacks are cut at %d frames.", ROWS_MAX - 1);
	text_put("</text>\n");
}

static void draw(struct graph *graph, const struct perfring_event *event)
{
	const uint32_t height = HEADER + graph->rows * ROW + FOOTER;

	text_format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		    "viewBox=\"0 0 %d %u\">\n",
		    WIDTH, height, WIDTH, height);
	text_put(style);
	text_put("<rect width=\"100%\" height=\"100%\" fill=\"" PAPER "\"/>\n");
	text_put("<g id=\"boxes\">\n");
	for_each_box(graph, draw_box);
	text_put("</g>\n");
	open_bar("header", 0, HEADER - 6);
	draw_header(graph, event);
	text_put("</g>\n");
	open_bar("footer", height - FOOTER + 4, FOOTER - 4);
	text_format("<text id=\"details\" x=\"%d\" y=\"%u\"/>\n</g>\n<script><![CDATA[\n", MARGIN,
		    height - FOOTER / 2 + 6);
	for (const char *const *line = flame_script; *line; line++) {
		text_put(*line);
		text_char('\n');
	}
	text_put("]]></script>\n</svg>\n");
}

int convert_to_svg(struct conversion *conversion)
{
	static const struct word_endings endings = { COMMAND,
						     { PROGRAM, KERNEL },
						     { PROGRAM, KERNEL } };
	struct event_profile profile;
	struct graph graph = { .off_cpu = conversion->off_cpu };

	read_profile(conversion, 0, &profile);
	fold(&profile, &plain_syntax, &endings, &graph.folded);
	graph.samples = profile.samples;
	choose_boxes(&graph);
	open_text_output(conversion);
	draw(&graph, profile.event);
	folded_free(&graph.folded);
	return close_profile(conversion, &profile);
}
