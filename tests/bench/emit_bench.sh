#!/bin/bash
# SPDX-License-Identifier: MIT
# An emit, with its time, thread and address, beside an LTTng-UST tracepoint with just its time.
. tests/bench/bench.sh

# Root's daemon serves every user, and it is not ours to touch.
[[ ! -e /run/lttng/client-lttng-sessiond ]] || die "stop the system's lttng-sessiond first"
export LTTNG_HOME=$HOME

lttng-sessiond --no-kernel --quiet &
daemon=$!

ask_lttng() {
	lttng --no-sessiond "$@" >lttng.log 2>&1
}

for _ in {1..100}; do
	! ask_lttng list || break
	sleep 0.05
done
# In a snapshot session nothing is written out, so only the tracepoint itself takes time.
{
	ask_lttng create bench --snapshot --output "$HOME/trace" &&
		ask_lttng enable-event --userspace bench:packet &&
		ask_lttng start
} || die "lttng failed: $(<lttng.log)"

for _ in $(runs 11); do
	for side in perfring lttng_ust; do
		"$TOOLS/emit" $side >stdout
		read -r ns records <stdout
		note $side ns "$ns"
		note $side records "$records"
	done
done

ask_lttng snapshot record
[[ -n $(find trace -type f -size +500k) ]] || die "LTTng has recorded nothing"
kill $daemon
wait $daemon

same_work records 0 perfring lttng_ust
compare "Emitting a record with three fields, ns of CPU" ns perfring lttng_ust:0.5
