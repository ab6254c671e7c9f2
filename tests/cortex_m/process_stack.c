/* SPDX-License-Identifier: MIT */
/* Linked with --wrap=main, this runs the example on PSP, as an RTOS runs its tasks. */
#include <stdint.h>

int __wrap_main(void);

__attribute__((used, aligned(8))) static uint8_t task_stack[2048];

__attribute__((naked)) int __wrap_main(void)
{
	__asm__(".syntax unified\n"
		"	push {r4, lr}\n"
		"	ldr r0, =task_stack + 2048\n"
		"	msr psp, r0\n"
		"	movs r0, #2\n"
		"	msr control, r0\n"
		"	isb\n"
		"	bl __real_main\n"
		"	movs r1, #0\n"
		"	msr control, r1\n"
		"	isb\n"
		"	pop {r4, pc}\n"
		"	.ltorg\n");
}
