/* SPDX-License-Identifier: MIT */
/* Each of these fills in a diagnosis that is still empty, and returns the negative errno. */
#ifndef PERFRING_BASE_DIAGNOSE_H
#define PERFRING_BASE_DIAGNOSE_H

#include <errno.h>
#include <perfring/diagnosis.h>
#include <stdarg.h>

__attribute__((format(printf, 3, 4), cold)) int perfring_fail(struct perfring_diagnosis *diagnosis,
							      int error, const char *format, ...);

/* Adds a colon and the errno's own text. */
__attribute__((format(printf, 3, 4), cold)) int
perfring_fail_errno(struct perfring_diagnosis *diagnosis, int error, const char *format, ...);

/* For a request that makes no sense: -EINVAL, with bad_request set. */
__attribute__((format(printf, 2, 3), cold)) int
perfring_reject(struct perfring_diagnosis *diagnosis, const char *format, ...);

/* For a request that needs CONFIG_PERFRING_`option`: -EOPNOTSUPP. */
__attribute__((cold)) int perfring_fail_configured_out(struct perfring_diagnosis *diagnosis,
						       const char *option);

/* For a call that a forked child makes on its parent's recording. */
static inline int perfring_fail_in_child(struct perfring_diagnosis *diagnosis)
{
	return perfring_fail(diagnosis, -ECHILD,
			     "the recording is the parent's: start after fork() or daemon()");
}

/* What they are made of. `cause` is 0, or a negative errno whose text is added. */
__attribute__((format(printf, 3, 0), cold)) void
perfring_describe(struct perfring_diagnosis *diagnosis, int cause, const char *format,
		  va_list arguments);

#endif
