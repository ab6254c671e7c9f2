/* SPDX-License-Identifier: MIT */
/* A short process: it ends when it has had 2 ms of CPU time, most of them in main(). */
#include "programs/spin.h"

int main(void)
{
	spin_until(2);
	return 0;
}
