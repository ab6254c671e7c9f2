# SPDX-License-Identifier: MIT
.PHONY: demo lint every-object tidy

demo: all $(O)/tests/programs/can_sample
	$(Q)ci/demo $(O)

lint:
	$(Q)ci/lint $(O)/lint

# ci/lint makes these two, in builds of its own. A file is tidied again when its object changes.
every-source := $(shell find sdk arch examples tests -name '*.c')
every-object: $(call objects-of,$(every-source))
tidy: $(every-source:%.c=$(O)/obj/%.tidy)

$(O)/obj/%.tidy: %.c $(O)/obj/%.o $(wildcard .clang-tidy tests/.clang-tidy)
	$(call say,TIDY,$<) clang-tidy --quiet $< -- $(cppflags) -Isdk/src -Itests -std=c11 \
		-fno-caret-diagnostics && touch $@
