/* SPDX-License-Identifier: MIT */
/* Events take many descriptors, and the program needs some too. */
#ifndef PERFRING_LINUX_TARGETS_DESCRIPTORS_H
#define PERFRING_LINUX_TARGETS_DESCRIPTORS_H

#include <perfring/diagnosis.h>

/* Whether `count` more would leave the program enough of its own. */
bool perfring_can_spare_fds(uint32_t count);

/* If this fails, the open that passes the limit says so. */
void perfring_raise_fd_limit(void);

/* Returns -EMFILE. */
int perfring_explain_fd_limit(struct perfring_diagnosis *diagnosis);

#endif
