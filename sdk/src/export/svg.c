/* SPDX-License-Identifier: MIT */
/* A flame graph that is whole without its script. Names are only ever the text of an element. */
#include <inttypes.h>

#include "base/event_names.h"
#include "export/fold.h"
#include "export/select.h"
#include "export/svg_script.h"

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
#define COMMAND '\1'
#define PROGRAM '\2'
#define KERNEL '\3'
#define ALL "all\1" /* the root, as a command */

struct graph {
	const struct perfring_export *source;
	struct perfring_output *out;
	struct perfring_folded folded;
	const char *unit; /* of weights, in the singular */
	uint64_t least;	  /* the weight of a box that is drawn */
	uint32_t boxes, rows;
};

struct box {
	const char *word;
	uint32_t row;
	uint64_t start, weight;
};

static const char style[] =
	"<style>\n"
	"svg { background: " PAPER " }\n"
	"text { font: 11px 'DejaVu Sans Mono', Menlo, Consolas, monospace; fill: #1f2328 }\n"
	"#heading { font: 600 18px system-ui, sans-serif }\n"
	"#summary, #matched, .button { font: 13px system-ui, sans-serif; fill: #59636e }\n"
	"#lost { fill: #cf222e; font-weight: 600 }\n"
	".button { fill: #0969da }\n"
	".button, #boxes { cursor: pointer }\n"
	"#boxes g:hover rect { stroke: #1f2328 }\n"
	".caller { opacity: .5 }\n"
	".match rect { fill: #d58cf5 }\n"
	".hidden { display: none }\n"
	"</style>\n";

/* Sorted stacks lie side by side, so a box ends where the next stack no longer shares it. */
static void for_each_box(struct graph *graph, void (*visit)(struct graph *, const struct box *))
{
	const struct perfring_folded *folded = &graph->folded;
	uint64_t starts[ROWS_MAX] = { 0 }, position = 0;

	for (uint32_t i = 0; i < folded->count; i++) {
		const struct perfring_folded_stack *stack = &folded->stacks[i];
		const bool is_last = i + 1 == folded->count;
		const uint32_t kept = is_last ? 0 : perfring_shared_depth(stack, stack + 1);

		position += stack->weight;
		for (uint32_t level = kept; level < stack->depth; level++) {
			const struct box box = { folded->dictionary[stack->words[level]], level + 1,
						 starts[level], position - starts[level] };

			if (box.weight >= graph->least)
				visit(graph, &box);
		}
		for (uint32_t level = kept; !is_last && level < stack[1].depth; level++)
			starts[level] = position;
	}
	if (position)
		visit(graph, &(struct box){ ALL, 0, 0, position });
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

static void put_shortened(struct perfring_output *out, const char *name, size_t size, size_t room)
{
	size_t columns = room;
	const bool fits = perfring_fit_name(name, size, &columns) == size;

	columns = room - 1;
	perfring_escape(out, name, fits ? size : perfring_fit_name(name, size, &columns),
			&perfring_xml_syntax);
	perfring_put(out, fits ? "" : "\xe2\x80\xa6");
}

/* Of a number that is not negative. printf()'s decimal point would follow the locale. */
static void put_decimal(struct perfring_output *out, const char *before, double value, int digits)
{
	const unsigned int scale = digits == 1 ? 10 : 100;
	const unsigned int scaled = (unsigned int)(value * scale + 0.5) /* NOLINT */;

	perfring_put_format(out, "%s%u.%0*u", before, scaled / scale, digits, scaled % scale);
}

/* A name has the same colour in every graph. */
static uint32_t colour_of(const char *name, size_t size)
{
	uint32_t hash = 0x811c9dc5, hue, shade; /* FNV-1a */

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ (uint8_t)name[i]) * 0x1000193;
	hue = (hash >> 8) % 80;
	shade = (hash >> 20) % 24;
	if (name[size] == COMMAND)
		return 0xd3d8de;
	if (name[size] == KERNEL)
		return (120 + shade) << 16 | (175 + hue / 2) << 8 | (250 - hue / 3);
	if (name[0] == '[')
		return 0xdccdb8 + 0x010101 * (shade / 2);
	return (243 + shade / 2) << 16 | (130 + hue) << 8 | (78 + shade);
}

static void draw_box(struct graph *graph, const struct box *box)
{
	const double all = (double)graph->folded.weight, scale = (WIDTH - 2 * MARGIN) / all;
	const double x = MARGIN + scale * (double)box->start, width = scale * (double)box->weight;
	const int characters = (int)((width - 2 * PADDING) / CHARACTER);
	const uint32_t y = HEADER + (graph->rows - 1 - box->row) * ROW;
	const size_t size = strlen(box->word) - 1;
	struct perfring_output *out = graph->out;

	perfring_put_format(out, "<g data-start=\"%" PRIu64 "\"><title>", box->start);
	put_shortened(out, box->word, size, NAME_CHARACTERS_MAX);
	perfring_put_format(out, " (%" PRIu64 " %s%s", box->weight, graph->unit,
			    box->weight == 1 ? "" : "s");
	put_decimal(out, ", ", 100 * (double)box->weight / all, 2);
	put_decimal(out, "%)</title><rect x=\"", x, 1);
	perfring_put_format(out, "\" y=\"%u\"", y);
	put_decimal(out, " width=\"", width > 2 ? width - 0.5 : width, 1);
	perfring_put_format(out, "\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>", ROW - 1,
			    colour_of(box->word, size));
	if (characters >= 3) {
		put_decimal(out, "<text x=\"", x + PADDING, 1);
		perfring_put_format(out, "\" y=\"%u\">", y + ROW - 5);
		put_shortened(out, box->word, size, (size_t)characters);
		perfring_put(out, "</text>");
	}
	perfring_put(out, "</g>\n");
}

/* The script keeps these in view, over a graph that is taller than the window. */
static void open_bar(struct perfring_output *out, const char *id, uint32_t y, uint32_t height)
{
	perfring_put_format(
		out,
		"<g id=\"%s\"><rect y=\"%u\" width=\"100%%\" height=\"%u\" fill=\"" PAPER "\"/>\n",
		id, y, height);
}

static void draw_header(const struct graph *graph)
{
	const struct perfring_export *source = graph->source;
	struct perfring_output *out = graph->out;

	perfring_put_format(out,
			    "<text id=\"heading\" x=\"%d\" y=\"28\">%s</text>\n"
			    "<text id=\"summary\" x=\"%d\" y=\"48\">",
			    MARGIN, source->off_cpu ? "Off-CPU flame graph" : "Flame graph",
			    MARGIN);
	if (source->off_cpu)
		perfring_put_format(out, "%" PRIu64 " microseconds", graph->folded.weight);
	else
		perfring_put_format(out, "%" PRIu64 " samples", source->samples);
	if (source->event) {
		perfring_put(out, " of ");
		put_shortened(out, source->name, strlen(source->name), NAME_CHARACTERS_MAX);
	}
	if (source->lost)
		perfring_put_format(out, "; <tspan id=\"lost\">%" PRIu64 " records lost</tspan>",
				    source->lost);
	perfring_put_format(out,
			    ". Width is the share of %ss; callers are below; the kernel is blue.",
			    graph->unit);
	if (graph->least > 1)
		perfring_put_format(out,
				    " Frames with under %" PRIu64 " %ss are not drawn or searched.",
				    graph->least, graph->unit);
	if (graph->folded.hit_max_depth)
		perfring_put_format(out, " Stacks are cut at %d frames.", ROWS_MAX - 1);
	perfring_put(out, "</text>\n");
}

static void draw(struct graph *graph)
{
	const uint32_t height = HEADER + graph->rows * ROW + FOOTER;
	struct perfring_output *out = graph->out;

	perfring_put_format(out,
			    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
			    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
			    "viewBox=\"0 0 %d %u\">\n",
			    WIDTH, height, WIDTH, height);
	perfring_put(out, style);
	perfring_put(out, "<rect width=\"100%\" height=\"100%\" fill=\"" PAPER "\"/>\n");
	perfring_put(out, "<g id=\"boxes\">\n");
	for_each_box(graph, draw_box);
	perfring_put(out, "</g>\n");
	open_bar(out, "header", 0, HEADER - 6);
	draw_header(graph);
	perfring_put(out, "</g>\n");
	open_bar(out, "footer", height - FOOTER + 4, FOOTER - 4);
	perfring_put_format(out,
			    "<text id=\"details\" x=\"%d\" y=\"%u\"/>\n</g>\n<script><![CDATA[\n",
			    MARGIN, height - FOOTER / 2 + 6);
	for (const char *const *line = perfring_svg_script; *line; line++) {
		perfring_put(out, *line);
		perfring_put(out, "\n");
	}
	perfring_put(out, "]]></script>\n</svg>\n");
}

static const char *unit_of(const struct perfring_export *source)
{
	if (source->weight == PERFRING_WEIGHT_PERIOD)
		return perfring_is_clock(&source->event->attr) ? "nanosecond" : "event";
	return source->weight == PERFRING_WEIGHT_SAMPLES ? "sample" : "microsecond";
}

int perfring_export_svg(const struct perfring_export *source, struct perfring_output *out)
{
	static const struct perfring_fold_style words = {
		NULL, COMMAND, { PROGRAM, KERNEL }, { PROGRAM, KERNEL }, ROWS_MAX - 1,
	};
	struct graph graph = { .source = source, .out = out, .unit = unit_of(source) };
	const int error = perfring_fold(source, &words, &graph.folded);

	if (!error) {
		choose_boxes(&graph);
		draw(&graph);
	}
	perfring_folded_free(&graph.folded);
	return error;
}
