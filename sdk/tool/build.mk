# SPDX-License-Identifier: MIT
tool-y += $(wildcard sdk/tool/*.c)
