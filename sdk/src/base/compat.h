/* SPDX-License-Identifier: MIT */
/*
 * What old toolchains lack. A board's kernel is often newer than its toolchain's headers, so the
 * numbers are spelled out, and the kernel says whether it knows them.
 */
#ifndef PERFRING_BASE_COMPAT_H
#define PERFRING_BASE_COMPAT_H

#include <elf.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <perfring/compiler.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These calls have another number on each arch. Where the headers give none, they get ENOSYS. */
#ifndef SYS_sched_setattr /* Linux 3.14 */
#define SYS_sched_getattr (-1)
#define SYS_sched_setattr (-1)
#endif
#ifndef SYS_bpf /* 3.18 */
#define SYS_bpf (-1)
#endif

/* Later ones have one number, to which MIPS adds its ABI's base. */
#ifdef __NR_Linux
#define PERFRING_SYSCALL_BASE __NR_Linux
#else
#define PERFRING_SYSCALL_BASE 0
#endif
#ifndef SYS_io_uring_setup /* 5.1 */
#define SYS_io_uring_setup (PERFRING_SYSCALL_BASE + 425)
#define SYS_io_uring_enter (PERFRING_SYSCALL_BASE + 426)
#endif
#ifndef SYS_pidfd_open /* 5.3 */
#define SYS_pidfd_open (PERFRING_SYSCALL_BASE + 434)
#endif
#ifndef SYS_openat2 /* 5.6 */
#define SYS_openat2 (PERFRING_SYSCALL_BASE + 437)
#endif

#ifndef PERF_EVENT_IOC_ID /* 3.12 */
#define PERF_EVENT_IOC_ID _IOR('$', 7, uint64_t *)
#endif
#ifndef PERF_FLAG_FD_CLOEXEC /* 3.14 */
#define PERF_FLAG_FD_CLOEXEC (1UL << 3)
#endif
#ifndef PERF_EVENT_IOC_PAUSE_OUTPUT /* 4.7 */
#define PERF_EVENT_IOC_PAUSE_OUTPUT _IOW('$', 9, uint32_t)
#endif

#ifndef EM_RISCV
#define EM_RISCV 243
#endif
#ifndef DT_TLSDESC_PLT
#define DT_TLSDESC_PLT 0x6ffffef6
#endif
#ifndef SHF_COMPRESSED
#define SHF_COMPRESSED (1U << 11)
#endif
#ifndef ELFCOMPRESS_ZLIB
#define ELFCOMPRESS_ZLIB 1
typedef struct {
	uint32_t ch_type, ch_size, ch_addralign;
} Elf32_Chdr;
typedef struct {
	uint32_t ch_type, ch_reserved;
	uint64_t ch_size, ch_addralign;
} Elf64_Chdr;
#endif
#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

/* For unsigned numbers. The division is only for gcc 4.9: many boards have no such instruction. */
#if __GNUC__ >= 5 || defined(__clang__)
#define PERFRING_PRODUCT_OVERFLOWS(a, b, product) __builtin_mul_overflow(a, b, product)
#else
#define PERFRING_PRODUCT_OVERFLOWS(a, b, product) \
	(((b) && (a) > (__typeof__(*(product)))-1 / (b)) || (*(product) = (a) * (b), false))
#endif

/* glibc has reallocarray() from 2.26. */
static inline void *perfring_reallocarray(void *items, size_t count, size_t size)
{
	size_t bytes;

	return PERFRING_PRODUCT_OVERFLOWS(count, size, &bytes) ? NULL : realloc(items, bytes);
}

/* uClibc-ng 1.0.35 has no getauxval(). */
#ifdef __UCLIBC__
static inline unsigned long perfring_getauxval(unsigned long type)
{
	const int fd = open("/proc/self/auxv", O_RDONLY | O_CLOEXEC);
	unsigned long entry[2] = { AT_NULL };

	if (fd < 0)
		return 0;
	while (entry[0] != type && read(fd, entry, sizeof(entry)) == (ssize_t)sizeof(entry))
		;
	close(fd);
	return entry[0] == type ? entry[1] : 0;
}
#else
#include <sys/auxv.h>
#define perfring_getauxval getauxval
#endif

#endif
