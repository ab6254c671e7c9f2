# SPDX-License-Identifier: MIT
# For ci/layers: no module may depend on itself through others. It depends on the headers that it
# includes, and on the modules whose perfring_ functions it names.
#
# A module is a C file with its header. A header that also declares other files' functions belongs to
# none of them: it is a module apart, and so is each of its inline functions.

function source_of(header) {
	return substr(header, 1, length(header) - 1) "c"
}

function module_of(file, inline) {
	if (file ~ /\.c$/ || (source_of(file) in is_file && !(file in is_shared)))
		return source_of(file)
	return file " " inline
}

function note(kind, name) {
	use_kind[++use_count] = kind
	use_name[use_count] = name
	use_file[use_count] = FILENAME
	use_line[use_count] = FNR
	use_function[use_count] = kind == "includes" ? "" : defined
}

function depend(i, to,    from) {
	from = module_of(use_file[i], use_function[i])
	if (from == to || (from, to) in reason)
		return
	reason[from, to] = use_file[i] ":" use_line[i] ": " use_kind[i] " " use_name[i]
	needs[from, ++need_count[from]] = to
}

function find_header(name,    folder, places, i) {
	folder = FILENAME
	sub(/[^\/]*$/, "", folder)
	sub(/^perfring\/arch\//, "arch/", name)
	split(folder " sdk/include/ sdk/src/ sdk/tool/", places)
	for (i = 1; i in places; i++)
		if ((places[i] name) in is_file)
			return places[i] name
	return name in is_file ? name : ""
}

# Prints the steps that lead from `module`, which is on the path, back to it.
function report(module, depth,    i) {
	path[depth + 1] = module
	for (i = place[module]; i <= depth; i++)
		printf "%s%s", reason[path[i], path[i + 1]], i < depth ? "; " : ": a cycle\n"
	failed = 1
}

function visit(module, depth,    i, other) {
	path[depth] = module
	place[module] = depth
	for (i = 1; i <= need_count[module]; i++) {
		other = needs[module, i]
		if (!(other in place))
			visit(other, depth + 1)
		else if (place[other])
			report(other, depth)
	}
	place[module] = 0
}

BEGIN {
	for (i = 1; i < ARGC; i++)
		is_file[ARGV[i]] = 1
}

FNR == 1 {
	in_body = 0
}

/^[ \t]*#[ \t]*include[ \t]*["<]/ {
	split($0, word, /["<>]/)
	header = find_header(word[2])
	if (header != "")
		note("includes", header)
	next
}

/^[ \t]*(\/\*|\*[ \t\/]|\*$)/ {
	next
}

# clang-format starts a definition in the first column, and gives its brace a line there.
!in_body && /^[A-Za-z_]/ {
	is_static = /(^| )static / || (is_static && continues)
	continues = !/[(;=]/
	defined = match($0, /perfring_[a-z0-9_]+\(/) ? substr($0, RSTART, RLENGTH - 1) : ""
	if (defined != "" && !is_static && FILENAME ~ /\.h$/)
		declarer[defined] = FILENAME
}

/^\{/ && defined != "" && (!is_static || FILENAME ~ /\.h$/) {
	home[defined] = FILENAME
}

# A function's body, or a table of functions.
/^\{|= \{$/ {
	in_body = 1
}

in_body {
	rest = $0
	gsub(/\/\*.*\*\/|(struct|enum) perfring_[a-z0-9_]+/, "", rest)
	for (; match(rest, /perfring_[a-z0-9_]+/); rest = substr(rest, RSTART + RLENGTH))
		note("calls", substr(rest, RSTART, RLENGTH))
}

/^\}/ {
	in_body = 0
}

END {
	for (name in declarer)
		if (name in home && home[name] != source_of(declarer[name]))
			is_shared[declarer[name]] = 1
	for (i = 1; i <= use_count; i++)
		if (use_kind[i] == "includes")
			depend(i, module_of(use_name[i], ""))
		else if (use_name[i] in home)
			depend(i, module_of(home[use_name[i]], use_name[i]))
	for (i = 1; i < ARGC; i++)
		if (!(module_of(ARGV[i], "") in place))
			visit(module_of(ARGV[i], ""), 1)
	exit failed
}
