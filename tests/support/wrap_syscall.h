/* SPDX-License-Identifier: MIT */
/*
 * A unit test that includes this defines simulated_syscall(), and the linker sends every call of
 * syscall() there. Unlike dlsym(), that works in a static program too.
 */
#ifndef TESTS_SUPPORT_WRAP_SYSCALL_H
#define TESTS_SUPPORT_WRAP_SYSCALL_H

long simulated_syscall(long number, ...) __asm__("__wrap_syscall");
long real_syscall(long number, ...) __asm__("__real_syscall");

#endif
