# SPDX-License-Identifier: MIT
export-y :=
export-$(CONFIG_PROFILE) += buffer.c fold.c folded.c select.c svg.c svg_script.c timeline.c
export-$(CONFIG_PROFILE) += $(addprefix firefox/,arrange.c collect.c counters.c fields.c json.c \
			    markers.c profile.c)
export-$(CONFIG_PPROF) += pprof.c protobuf.c
lib-y += $(addprefix sdk/src/export/,$(export-y))
