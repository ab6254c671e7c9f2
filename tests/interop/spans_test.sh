#!/bin/bash
# SPDX-License-Identifier: MIT
# Stock perf prints spans and counters.
. tests/support/test.sh
. tests/support/judge.sh

prints_each_kind() {
	ask_perf script out.data -F sw:event -F trace:event,trace,ip,sym
	assert_equal "$(sed -n 's/^ *perfring:\(.*[^ ]\)  *[0-9a-f]* emit_each_kind.*/\1/p' stdout)" "\
begin: name=cycle argument=-9223372036854775808 deadline=60000000000
begin: name=kinds argument=7 deadline=0
counter: name=a name of more than thirty-two b value=-3
end: name=kinds
end: name=cycle" "what perf prints"
}

each_kind_is_printed() {
	need_perf_events
	expect_status 0 "$PROGRAMS/sdk_spans" kinds out.data
	for_each_perf prints_each_kind
}

run_case each_kind_is_printed
