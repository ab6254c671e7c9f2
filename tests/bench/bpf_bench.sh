#!/bin/bash
# SPDX-License-Identifier: MIT
# The BPF ring's reader beside libbpf's.
. tests/bench/bench.sh

for _ in $(runs 11); do
	for side in perfring libbpf; do
		"$TOOLS/bpf_drain" $side >stdout
		read -r ns records checksum <stdout
		note $side ns "$ns"
		note $side records "$records"
		note $side checksum "$checksum"
	done
done

same_work records 0 perfring libbpf
same_work checksum 0 perfring libbpf
compare "Draining a 32-byte BPF record, ns" ns perfring libbpf:1
