/* SPDX-License-Identifier: MIT */
/*
 * The terminal on standard output. All that changes in it is that keys come at once and unechoed,
 * and that is undone at any exit, at a fatal signal and while the program is suspended.
 */
#ifndef PERFRING_TOOL_TOP_SCREEN_H
#define PERFRING_TOOL_TOP_SCREEN_H

#include <perfring/compiler.h>

#define SCREEN_ROWS_MAX 200
#define SCREEN_COLUMNS_MAX 250

/* Signals that are ignored, or have handlers, stay as they are. */
void screen_open(void);
/* Gives the terminal its modes back. Safe in a signal handler, and before the opening. */
void screen_restore(void);

/* Call it often: it follows job control and the size. Returns whether a frame is needed now. */
bool screen_tend(void);
/* Where keys come from; -1 if there are none, or they are another job's for now. */
int screen_keys(void);
bool screen_has_keyboard(void);
/* The next frame is sent whole. */
void screen_forget(void);

/* What a frame may fill. */
struct screen_size {
	int rows, columns;
};
struct screen_size screen_size(void);

/* A frame is its lines, of any bytes, and then the end. Only changed lines are sent. */
void screen_line(const char *line);
void screen_end_frame(void);

#endif
