# SPDX-License-Identifier: MIT
lib-$(CONFIG_WRITER) += $(addprefix sdk/src/file/,preamble.c slots.c writer.c)
