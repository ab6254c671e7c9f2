# SPDX-License-Identifier: MIT
.PHONY: demo lint every-object tidy

demo: all $(O)/tests/programs/can_sample $(O)/tests/programs/count_words
	$(Q)ci/demo $(O)

lint:
	$(Q)ci/lint $(O)/lint

# ci/lint makes these two, in builds of its own. A file is tidied again when its object changes.
every-source := $(shell find sdk arch examples tests -name '*.c')
every-object: $(call objects-of,$(every-source))
tidy: $(every-source:%.c=$(O)/obj/%.tidy)

# Every assertion is a branch. At full depth the analyzer would spend minutes on the tests.
$(O)/obj/tests/%.tidy: private tidy-flags := -Xclang -analyzer-config -Xclang max-nodes=10000

$(O)/obj/%.tidy: %.c $(O)/obj/%.o .clang-tidy
	$(call say,TIDY,$<) clang-tidy --quiet $< -- $(cppflags) -Isdk/src -Itests -std=c11 \
		-fno-caret-diagnostics $(tidy-flags) && touch $@
