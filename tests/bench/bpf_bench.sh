#!/bin/bash
# SPDX-License-Identifier: MIT
# The BPF ring's reader beside libbpf's.
. tests/bench/bench.sh

drain_beside bpf_drain libbpf
compare "Draining a 32-byte BPF record, ns" ns perfring libbpf:1
