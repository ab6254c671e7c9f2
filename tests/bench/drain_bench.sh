#!/bin/bash
# SPDX-License-Identifier: MIT
# The ring reader beside a loop that checks nothing.
. tests/bench/bench.sh

for _ in $(runs 11); do
	for side in perfring bare_loop; do
		"$TOOLS/drain" $side >stdout
		read -r ns records checksum <stdout
		note $side ns "$ns"
		note $side records "$records"
		note $side checksum "$checksum"
	done
done

same_work records 0 perfring bare_loop
same_work checksum 0 perfring bare_loop
compare "Draining a 40-byte record, ns" ns perfring bare_loop:1.5
