#!/bin/bash
# SPDX-License-Identifier: MIT
# A whole span that a flight recorder takes, beside a Tracy zone, from one thread and from two.
top=$PWD
. tests/bench/bench.sh

tracy=$PERFRING_CACHE/tracy
[[ -d $tracy ]] || die "Tracy is not installed; ci/bootstrap bench installs it"
compile=(g++ -O2 -pthread -I"$top/sdk/include" -I"$BUILD/include" "$top/tests/bench/span.cc")
"${compile[@]}" -o perfring "$BUILD/libperfring.a" -Wl,--gc-sections -luring
"${compile[@]}" -o tracy -DTRACY_ENABLE -I"$tracy/include/tracy" -L"$tracy/lib" \
	-Wl,-rpath,"$tracy/lib" -lTracyClient

# note_run SIDE COMMAND...
note_run() {
	"${@:2}" >stdout
	read -r ns spans <stdout
	note "$1" ns "$ns"
	note "$1" spans "$spans"
}

for _ in $(runs 11); do
	for threads in 1 2; do
		note_run perfring_$threads ./perfring $threads
		# Tracy listens on every address and announces itself, so it gets no network.
		note_run Tracy_$threads unshare --map-root-user --net \
			env TRACY_NO_SYS_TRACE=1 ./tracy $threads
	done
done

same_work spans 0 perfring_1 Tracy_1 perfring_2 Tracy_2
compare "A whole span from one thread, ns of CPU" ns perfring_1 Tracy_1:0.667
compare "The same from each of two threads at once" ns perfring_2 Tracy_2:0.667 perfring_1:1
