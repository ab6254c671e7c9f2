# SPDX-License-Identifier: MIT
# Reads the Kconfig text (the first file) and then files of settings, as editors leave them.
# Prints the last value of each option and the file that gave it, or stops at the first bad line.

function refuse(cause) {
	printf "perfring: %s:%d: %s\n", FILENAME, FNR, cause >"/dev/stderr"
	refused = 1
	exit 1
}

NR == FNR {
	if ($1 ~ /^(menu)?config$/)
		option = "CONFIG_" $2
	else if ($1 == "choice")
		in_choice = 1
	else if ($1 == "endchoice")
		in_choice = 0
	else if ($1 ~ /^(bool|int|string)$/ && !(option in types)) {
		types[option] = $1
		chosen[option] = in_choice
	}
	next
}

{
	sub(/^\357\273\277/, "")
	gsub(/^[ \t]+|[ \t\r]+$/, "")
	if (/\r/)
		refuse("its lines end in CR alone; save it with LF or CRLF")
	if (/^# *CONFIG_[A-Za-z0-9_]+ +is not set/) {
		sub(/^# */, "")
		$0 = $1 "=n"
	}
	if (/^(#|$)/)
		next
	if (!/^CONFIG_[A-Za-z0-9_]+=/)
		refuse("expected CONFIG_NAME=VALUE, in ASCII or UTF-8")

	name = substr($0, 1, index($0, "=") - 1)
	value = substr($0, length(name) + 2)
	if (!(name in types))
		refuse("there is no option " name)
	if (types[name] == "bool" && value !~ /^[yn]$/)
		refuse("'" value "' is invalid for " name ": give y or n")
	if (types[name] == "int" && value !~ /^-?(0|[1-9][0-9]*)$/)
		refuse("'" value "' is invalid for " name ": give a decimal number")

	# There is one choice, and a later member of it replaces an earlier.
	if (chosen[name] && value == "y") {
		if (choice != "")
			values[choice] = "n"
		choice = name
	}
	if (!(name in values))
		order[count++] = name
	values[name] = value
	files[name] = FILENAME
}

END {
	for (i = 0; i < count && !refused; i++)
		printf "%s\t%s\t%s\n", order[i], values[order[i]], files[order[i]]
}
