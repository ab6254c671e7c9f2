#!/bin/bash
# SPDX-License-Identifier: MIT
# The ring reader beside a loop that checks nothing.
. tests/bench/bench.sh

drain_beside drain bare_loop
compare "Draining a 40-byte record, ns" ns perfring bare_loop:1.5
