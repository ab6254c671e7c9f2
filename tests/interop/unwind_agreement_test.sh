#!/bin/bash
# SPDX-License-Identifier: MIT
# The unwinder on code that we did not write: its stacks against perf's, its rules against readelf's.
# LONG=1 takes many more samples, and keeps each run's figures and odd stacks in BUILD/agreement/.
. tests/support/unwind_agreement.sh

run_compiler() {
	need_tool g++
	cat >words.cc <<-'END'
		#include <map>
		int count(const std::multimap<long, int> &all) { return std::map<long, int>(all.begin(), all.end()).size(); }
	END
	((rounds == 1)) || printf '#include <regex>\nbool is(char *s) { return regex_match(s, std::regex(s)); }\n' >>words.cc
	"$@" g++ -O2 -c words.cc
}

run_gzip() {
	seq $((rounds * 600000)) >numbers
	"$@" gzip -9 numbers
}

run_perl() {
	need_tool perl
	# shellcheck disable=SC2016 # For perl.
	"$@" perl -e 'for (1 .. shift) { my %h; $h{$_ * 7 =~ s/(\d)\1/<$1>/gr} = sprintf "%g", sqrt for 1 .. 60000;
		my @s = sort { $h{$a} <=> $h{$b} } keys %h }' $((rounds * 2))
}

for program in compiler gzip perl; do
	run_case stacks_agree_with_perf $program 99
done
run_case rules_agree_with_readelf "$(uname -m | sed 's/aarch64/arm64/; s/^armv.*/arm/; s/^i.86/x86_32/')"
