# SPDX-License-Identifier: MIT
# Configuration: $(O)/.config, and the header and make variables that follow from it.

kconfig-files := Kconfig $(wildcard arch/Kconfig arch/*/Kconfig sdk/src/*/Kconfig sdk/tool/Kconfig \
				    examples/Kconfig)
defconfig-files := $(wildcard configs/*_defconfig arch/*/*_defconfig)
defconfig-names := $(notdir $(defconfig-files))

# An arch's target.h accepts only its own compilers, so the first that passes names this one's.
compiler-arch = $(firstword $(shell for header in arch/*/target.h; do \
	$(CC) $(CPPFLAGS) $(CFLAGS) -E $$header >/dev/null 2>&1 && basename $${header%/*}; \
	done | grep -vx generic) $(if $(shell command -v $(firstword $(CC))),generic))

configure = CC=$(call quote,$(CC)) PERFRING_COMPILER_ARCH=$(compiler-arch) sdk/build/configure $(O)

.PHONY: $(defconfig-names) defconfig menuconfig olddefconfig savedefconfig \
	allnoconfig allyesconfig randconfig FORCE

$(defconfig-names):
	$(call say,CONFIG,$@) $(configure) defconfig $(filter %/$@,$(defconfig-files)) $(FRAGMENTS)

DEFCONFIG ?= configs/host_defconfig
defconfig:
	$(call say,CONFIG,$(DEFCONFIG)) $(configure) defconfig $(call quote,$(DEFCONFIG)) $(FRAGMENTS)

menuconfig olddefconfig savedefconfig: | $(O)/.config
menuconfig olddefconfig savedefconfig allnoconfig allyesconfig randconfig:
	$(call say,CONFIG,$@) $(configure) $@ $(FRAGMENTS)

%_defconfig:
	$(error there is no $@; choose from $(sort $(defconfig-names)))

# It is replaced only when its text changes, so that a build may be given its fragments again.
$(O)/.config: $(if $(and $(FRAGMENTS),$(if $(MAKE_RESTARTS),,y)),FORCE)
	$(if $(wildcard $@),$(Q)$(configure) olddefconfig $(FRAGMENTS), \
		$(call say,CONFIG,$(notdir $(DEFCONFIG))) $(configure) defconfig \
		$(call quote,$(DEFCONFIG)) $(FRAGMENTS))

# The header is replaced only when its text changes, so that objects can depend on its date.
$(O)/config.mk: $(O)/.config $(kconfig-files) VERSION sdk/build/configure sdk/build/config.awk
	$(Q)$(configure) olddefconfig
	$(Q)mkdir -p $(O)/include/perfring
	$(call say,GEN,$(O)/include/perfring/config.h) \
		awk -v version=$(VERSION) -v checksum="$$(grep -h '^[^#]' VERSION $< | cksum)" \
		-f sdk/build/config.awk $< $(kconfig-files) >$(O)/kconfig/config.h
	$(Q)cmp -s $(O)/kconfig/config.h $(O)/include/perfring/config.h || \
		cp $(O)/kconfig/config.h $(O)/include/perfring/config.h
	$(Q)sed -n 's/"//g; s/^CONFIG_PERFRING_/CONFIG_/p' $(O)/.config >$@
