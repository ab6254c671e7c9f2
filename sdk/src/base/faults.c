/* SPDX-License-Identifier: MIT */
#include <signal.h>

#include "base/thread.h"

void perfring_allow_fault_signals(void)
{
	sigset_t faults;

	sigemptyset(&faults);
	sigaddset(&faults, SIGSEGV);
	sigaddset(&faults, SIGBUS);
	sigaddset(&faults, SIGFPE);
	sigaddset(&faults, SIGILL);
	sigaddset(&faults, SIGTRAP);
	pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
}
