/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_DIAGNOSIS_H
#define PERFRING_DIAGNOSIS_H

#include <perfring/compiler.h>

/* Why a call failed, where its errno does not tell. It keeps the first failure. */
struct perfring_diagnosis {
	char text[320];	  /* one line, with no control characters; empty while all is well */
	bool bad_request; /* what was asked for makes no sense, whatever the machine */
};

#endif
