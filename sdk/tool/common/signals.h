/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_TOOL_SIGNALS_H
#define PERFRING_TOOL_SIGNALS_H

#include <perfring/profiler.h>

/*
 * From now on SIGINT, SIGTERM and SIGHUP stop the profiler, and SIGUSR2 triggers it. It must
 * outlive the program's last signal, or be NULL. A child still gets the dispositions that the
 * program started with. If a later signal has to end the program, its handler first calls
 * `last_act`, which may be NULL.
 */
void stop_on_signals(struct perfring_profiler *profiler, void (*last_act)(void));

/* Whether that signal has come, and stopped the profiler. */
bool stopped_by(int number);

#endif
