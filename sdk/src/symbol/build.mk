# SPDX-License-Identifier: MIT
symbol-y :=
symbol-$(CONFIG_MACHINE) += elf.c elf_plt.c elf_symbols.c images.c kernel.c machine.c maps.c \
			    search.c symbols.c table.c tasks.c text_symbols.c
symbol-$(CONFIG_SERIES) += replay.c
symbol-$(CONFIG_MINI_DEBUG_INFO) += elf_debugdata.c
lib-y += $(addprefix sdk/src/symbol/,$(symbol-y))
libs-$(CONFIG_MINI_DEBUG_INFO) += -llzma
