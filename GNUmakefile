# SPDX-License-Identifier: MIT
# The whole build is one make, which writes only under $(O). `make help` lists the targets.

VERSION := $(file <VERSION)

MAKEFLAGS += --no-builtin-rules --no-builtin-variables --no-print-directory
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

# As in Linux, an O that happens to be in the environment means nothing.
ifneq ($(origin O),command line)
O := build
endif
override O := $(patsubst %/,%,$(O))
ifneq ($(words $(O)),1)
$(error O must name one directory, with no space in it)
endif
# Here and in sdk/, outputs would mix with sources, and `make clean` would take both.
ifneq ($(wildcard $(O)/GNUmakefile $(O)/build/kconfig.mk),)
$(error O=$(O) holds sources; name a directory of its own)
endif

ifneq ($(filter default undefined,$(origin CC)),)
CC := $(CROSS_COMPILE)gcc
endif
ifneq ($(filter default undefined,$(origin AR)),)
AR := $(CROSS_COMPILE)ar
endif

# $(call say,VERB,FILE) opens a recipe line: one short line of output, or the command with V=1.
ifeq ($(V),1)
Q :=
say =
else
Q := @
say = @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-8s%s\n' '$1' '$2';)
endif

quote = '$(subst ','\'',$1)'

goals := $(or $(MAKECMDGOALS),all)
config-goals := $(filter %config,$(goals))
# Goals that change or remove what the other goals would read.
exclusive-goals := $(config-goals) $(filter clean distclean,$(goals))

ifneq ($(and $(strip $(exclusive-goals)),$(word 2,$(goals))),)

.PHONY: $(goals) one-by-one
$(goals): one-by-one
	@:
one-by-one:
	$(Q)set -e; for goal in $(goals); do $(MAKE) $$goal; done

else

include sdk/build/kconfig.mk
ifneq ($(filter-out %config clean distclean dist help,$(goals)),)
include $(O)/config.mk
include sdk/build/compile.mk sdk/build/install.mk
include tests/tests.mk ci/ci.mk
endif

.PHONY: clean distclean dist help
# A directory that was never configured holds nothing of ours, whatever the names in it.
remove = $(if $(wildcard $(O)/kconfig/requested),$(Q)rm -rf $(addprefix $(O)/,$1))

clean:
	$(call remove,obj examples tests include libperfring.a perfring config.mk)
	$(call remove,boards demo lint sanitizers)

distclean: clean
	$(call remove,.config .config.old defconfig kconfig perfring-*.tar.gz)

dist:
	$(call say,TAR,$(O)/perfring-$(VERSION).tar.gz) sdk/build/dist $(O) perfring-$(VERSION)

help:
	@cat sdk/build/help.txt
	@printf '  %s\n' $(sort $(defconfig-names))

endif
