#!/bin/bash
# SPDX-License-Identifier: MIT
# The other tests use whichever judges there are. This one tells when the second is missing.
. tests/support/test.sh

a_newer_perf_is_the_second_judge() {
	need_perf
	if [[ $PERFS != *perf-newer* ]]; then
		is_debian || skip_optional "only Debian's archive has a newer perf, so one perf judges"
		skip "there is no newer perf, so one perf judges; ci/bootstrap test fetches it"
	fi
	perf --version >versions
	perf-newer --version >>versions
	sort --check --version-sort versions || fail "the second perf is older" versions
}

run_case a_newer_perf_is_the_second_judge
