# SPDX-License-Identifier: MIT
# Usage: awk -v entries=REGEXP -f stack.awk FILE.ci..., the files of gcc's -fcallgraph-info=su.
# Prints the bytes of stack on the deepest path from those functions. Other libraries count as 0.
BEGIN {
	FS = "\""
	# Who calls through a pointer, and whom. Any other such call goes to a part that the program
	# gives, such as a handler. Nothing calls these by name.
	reaches["^perfring_recorder_start"] = "/linux/start\\.c:"
	reaches["^perfring_output_file_commit$"] = ":release_target$"
	reaches["^perfring_(slots|writer)_|/file/[a-z]+\\.c:"] = "_sink\\.c:(submit|ended)$"
}

function plain(name) {
	if (sub(/\.localalias$/, "", name))
		sub(/.*:/, "", name)
	sub(/^\*/, "", name)
	return name
}

function depth(name,    callees, count, i, below, most) {
	if (name in known)
		return known[name]
	if (entered[name]++ || name in unbounded) {
		print "stack.awk: the stack of " name " has no bound" >"/dev/stderr"
		exit 1
	}
	count = split(calls[name], callees, " ")
	for (i = 1; i <= count; i++)
		if ((below = depth(callees[i])) > most)
			most = below
	return known[name] = (name in frame ? frame[name] : 0) + most
}

/^node/ && match($4, /[0-9]+ bytes/) {
	frame[plain($2)] = substr($4, RSTART) + 0
	if ($4 ~ /\(dynamic\)/)
		unbounded[plain($2)]
}

/^edge/ && $4 == "__indirect_call" { calls_by_pointer[plain($2)] }

/^edge/ && $4 != "__indirect_call" {
	calls[plain($2)] = calls[plain($2)] " " plain($4)
	called[plain($4)]
}

END {
	for (caller in calls_by_pointer)
		for (callers in reaches)
			if (caller ~ callers)
				for (name in frame)
					if (name ~ reaches[callers] && !(name in called))
						calls[caller] = calls[caller] " " name
	for (name in frame)
		if (name ~ entries && depth(name) > deepest)
			deepest = depth(name)
	if (!deepest)
		exit 1
	print deepest
}
