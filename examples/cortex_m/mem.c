/* SPDX-License-Identifier: MIT */
/* All the C library that perfring needs. Firmware that has one leaves this file out. */
#include <stddef.h>

void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int value, size_t size);
int memcmp(const void *one, const void *other, size_t size);

/* volatile, or the compiler would make each loop a call to its own function. */
__attribute__((used)) void *memcpy(void *to, const void *from, size_t size)
{
	while (size--)
		((volatile char *)to)[size] = ((const char *)from)[size];
	return to;
}

__attribute__((used)) void *memset(void *to, int value, size_t size)
{
	while (size--)
		((volatile char *)to)[size] = (char)value;
	return to;
}

__attribute__((used)) int memcmp(const void *one, const void *other, size_t size)
{
	for (const volatile unsigned char *a = one, *b = other; size--; a++, b++)
		if (*a != *b)
			return *a - *b;
	return 0;
}

/* clang calls them by the Arm ABI's names. */
void __aeabi_memclr(void *to, size_t size);

__attribute__((used)) void __aeabi_memclr(void *to, size_t size)
{
	memset(to, 0, size);
}

void __aeabi_memclr4(void *to, size_t size) __attribute__((alias("__aeabi_memclr")));
void __aeabi_memclr8(void *to, size_t size) __attribute__((alias("__aeabi_memclr")));
void *__aeabi_memcpy(void *to, const void *from, size_t size) __attribute__((alias("memcpy")));
void *__aeabi_memcpy4(void *to, const void *from, size_t size) __attribute__((alias("memcpy")));
void *__aeabi_memcpy8(void *to, const void *from, size_t size) __attribute__((alias("memcpy")));
