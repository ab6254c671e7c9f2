/* SPDX-License-Identifier: MIT */
#ifndef PERFRING_EXPORT_SVG_SCRIPT_H
#define PERFRING_EXPORT_SVG_SCRIPT_H

#include <stddef.h>

/* A flame graph's lines of JavaScript. The list ends in NULL. */
extern const char *const perfring_svg_script[];

#endif
