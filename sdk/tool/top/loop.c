/* SPDX-License-Identifier: MIT */
/* Keys and refreshes, served while a source waits. */
#include <poll.h>
#include <sys/param.h>
#include <sys/ttydefaults.h>
#include <unistd.h>

#include "top/screen.h"
#include "top/top.h"

/* Between looks for the first samples. Also the longest that a signal can go unnoticed. */
#define MOMENT_MS 250U

static const double limits[] = { 0, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50 };

static bool is_first_of_its_kind(const struct top *top, uint32_t index)
{
	for (uint32_t i = 0; i < index; i++)
		if (top_joins(&top->view, top->table.events[i], top->table.events[index]))
			return false;
	return true;
}

static void next_event(struct top *top)
{
	const struct top_table *table = &top->table;
	const struct top_event *shown = top_shown_event(top);
	uint32_t index = 0;

	if (!table->event_count)
		return;
	while (shown && table->events[index++] != shown)
		;
	for (; index < table->event_count; index++)
		if (is_first_of_its_kind(top, index))
			break;
	top->view.event = table->events[index % table->event_count];
}

static double higher_limit(double limit)
{
	for (size_t i = 0; i < PERFRING_ARRAY_SIZE(limits); i++)
		if (limits[i] > limit)
			return limits[i];
	return limit;
}

static double lower_limit(double limit)
{
	for (size_t i = PERFRING_ARRAY_SIZE(limits); i--;)
		if (limits[i] < limit)
			return limits[i];
	return limit;
}

static void obey(struct top *top, char key)
{
	struct top_view *view = &top->view;

	switch (key) {
	case 'q':
		top->quit = true;
		break;
	case ' ':
		view->paused = !view->paused;
		break;
	case 'p':
		next_event(top);
		break;
	case 'm':
		view->merge = !view->merge;
		break;
	case 'a':
	case 'd':
		view->accumulate = key == 'a' || top->ended;
		break;
	case 'g':
		view->hide_callers = !view->hide_callers;
		break;
	case '+':
		view->percent_limit = higher_limit(view->percent_limit);
		break;
	case '-':
		view->percent_limit = lower_limit(view->percent_limit);
		break;
	case CTRL('L'):
		screen_forget();
		break;
	default:
		break;
	}
}

static void take_keys(struct top *top, int fd)
{
	char keys[64];
	const ssize_t count = read(fd, keys, sizeof(keys));

	/* The terminal has hung up. */
	if (!count || (count < 0 && errno != EINTR && errno != EAGAIN))
		top->quit = true;
	for (ssize_t i = 0; i < count; i++)
		obey(top, keys[i]);
	if (!top->quit)
		top_draw(top);
}

static void refresh(struct top *top)
{
	if (top->table.event_count && !top->view.paused && !top->ended && !top->only_at_end) {
		top->has_shown_samples = true;
		top_table_turn(&top->table);
		top_draw(top);
	}
	top->due_ms =
		now_ms() + (top->has_shown_samples ? top->delay_ms : MIN(top->delay_ms, MOMENT_MS));
}

void top_begin(struct top *top)
{
	if (top->on_screen)
		screen_open();
	top->due_ms = now_ms() + MIN(top->delay_ms, MOMENT_MS);
}

bool top_serve(struct top *top, int fd, bool wait)
{
	struct pollfd ready[] = { { .fd = fd, .events = POLLIN }, { .events = POLLIN } };
	uint64_t now;

	if (top->on_screen && screen_tend())
		top_draw(top);
	if (now_ms() >= top->due_ms)
		refresh(top);
	ready[1].fd = screen_keys();
	now = now_ms();
	if (poll(ready, PERFRING_ARRAY_SIZE(ready),
		 wait && top->due_ms > now ? (int)MIN(top->due_ms - now, MOMENT_MS) : 0) <= 0)
		return false;
	if (ready[1].revents)
		take_keys(top, ready[1].fd);
	return ready[0].revents;
}

void top_show_whole(struct top *top)
{
	top->ended = top->view.accumulate = true;
	top_table_turn(&top->table);
	if (top->on_screen)
		screen_tend();
	top_draw(top);
}
