/* SPDX-License-Identifier: MIT */
/*
 * A stop or a trigger may come at any time, from a handler or another thread. These mark the
 * span in which it may write to recorder->wake_fd.
 */
#ifndef PERFRING_LINUX_STOP_H
#define PERFRING_LINUX_STOP_H

#include <perfring/recorder.h>

bool perfring_stop_prepare(struct perfring_recorder *recorder); /* false if it is recording */
void perfring_stop_arm(struct perfring_recorder *recorder);
bool perfring_stop_requested(const struct perfring_recorder *recorder);

/* Waits for a stop that is under way. A forked child has no thread that could complete one. */
void perfring_stop_disarm(struct perfring_recorder *recorder, bool forked);

#endif
