/* SPDX-License-Identifier: MIT */
#include "top/screen.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>

#include "common/text.h"
#include "common/tool.h"
#include "top/table.h"

#define MOVE_TO_ROW "\033[%dH"
#define ERASE_TO_LINE_END "\033[K"
#define ERASE_BELOW "\033[J"

/* Others write to a console too. Every so many frames, one that is sent whole covers that. */
#define FRAMES_BETWEEN_REPAINTS 16

static int keyboard = -1;
static struct termios original;
static volatile sig_atomic_t modes_changed, disturbed;

static bool in_foreground;
static struct screen_size size;
static uint64_t shown[SCREEN_ROWS_MAX]; /* each line's hash; 0 if it is not known */
static int row, rows_shown, frames;
static bool cursor_moved;

void screen_restore(void)
{
	if (modes_changed)
		tcsetattr(keyboard, TCSANOW, &original);
	modes_changed = false;
}

static void handle(int number, void (*handler)(int))
{
	/* Nothing is blocked, so that a handler's raise() acts at once. */
	const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_NODEFER };

	sigaction(number, &action, NULL);
}

/* Only SIGTSTP comes back from raise(). */
static void restore_and_obey(int number)
{
	const int error = errno;

	screen_restore();
	handle(number, SIG_DFL);
	raise(number);
	handle(number, restore_and_obey);
	disturbed = true;
	errno = error;
}

static void note_disturbance(int number)
{
	(void)number;
	disturbed = true;
}

void screen_open(void)
{
	keyboard = isatty(STDIN_FILENO) ? STDIN_FILENO : open("/dev/tty", O_RDONLY | O_CLOEXEC);
	disturbed = true;
	if (atexit(screen_restore))
		die("out of memory");
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (number == SIGWINCH || number == SIGCONT)
			handle(number, note_disturbance);
		else if (number != SIGCHLD && number != SIGURG && number != SIGTTIN &&
			 number != SIGTTOU && !sigaction(number, NULL, &action) &&
			 action.sa_handler == SIG_DFL)
			handle(number, restore_and_obey);
	}
}

/* No handler may run between the change and the note of it. */
static void change_modes(void)
{
	sigset_t all, mask;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &mask);
	if (modes_changed || !tcgetattr(keyboard, &original)) {
		struct termios modes = original;

		modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		modes.c_cc[VMIN] = 1;
		modes.c_cc[VTIME] = 0;
		modes_changed = !tcsetattr(keyboard, TCSANOW, &modes);
	}
	sigprocmask(SIG_SETMASK, &mask, NULL);
}

/* The last row is the cursor's, and in the last column some terminals wrap. */
static void measure(void)
{
	struct winsize window = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
	size.rows = MIN(window.ws_row ? window.ws_row : 24, SCREEN_ROWS_MAX) - 1;
	size.columns = MIN(window.ws_col ? window.ws_col : 80, SCREEN_COLUMNS_MAX) - 1;
}

bool screen_tend(void)
{
	const pid_t owner = tcgetpgrp(keyboard);

	in_foreground = owner <= 0 || owner == getpgrp();
	if (!in_foreground)
		disturbed = true;
	if (!in_foreground || !disturbed)
		return false;
	disturbed = false;
	change_modes();
	measure();
	screen_forget();
	return true;
}

int screen_keys(void)
{
	return modes_changed && in_foreground ? keyboard : -1;
}

bool screen_has_keyboard(void)
{
	return keyboard >= 0;
}

void screen_forget(void)
{
	memset(shown, 0, sizeof(shown));
	rows_shown = SCREEN_ROWS_MAX;
	frames = 0;
}

struct screen_size screen_size(void)
{
	return size;
}

void screen_line(const char *line)
{
	const uint64_t hash = top_hash(TOP_HASH_START, line);

	if (!in_foreground || row >= size.rows)
		return;
	if (shown[row] != hash) {
		text_format(MOVE_TO_ROW, row + 1);
		text_name(line, 0);
		text_put(ERASE_TO_LINE_END);
		cursor_moved = true;
	}
	shown[row++] = hash;
}

/* The cursor waits under the frame, where a message or the shell's prompt belongs. */
void screen_end_frame(void)
{
	if (in_foreground && (cursor_moved || row != rows_shown))
		text_format(MOVE_TO_ROW ERASE_BELOW, row + 1);
	text_flush();
	memset(shown + row, 0, (size_t)(SCREEN_ROWS_MAX - row) * sizeof(*shown));
	rows_shown = row;
	row = 0;
	cursor_moved = false;
	if (++frames == FRAMES_BETWEEN_REPAINTS)
		screen_forget();
}
