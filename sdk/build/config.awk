# SPDX-License-Identifier: MIT
# Turns .config (the first file) and the Kconfig files into <perfring/config.h>.
# Every switch is defined, as 0 or 1, so that code can test it with a plain `if`.

BEGIN {
	print "/* Generated from .config; do not edit. */"
	print "#ifndef PERFRING_CONFIG_H"
	print "#define PERFRING_CONFIG_H\n"
	printf "#define PERFRING_VERSION \"%s\"\n\n", version
	print "/*"
	print " * Ends the declaration of each function that sets an object up, so that headers do not link"
	print " * with an archive of another version or configuration."
	print " */"
	sub(/ .*/, "", checksum)
	printf "#define PERFRING_SAME_CONFIG(name) __asm__(#name \"_config_%s\")\n\n", checksum
}

NR == FNR {
	if (sub(/^CONFIG_PERFRING_/, "")) {
		equals = index($0, "=")
		values[substr($0, 1, equals - 1)] = substr($0, equals + 1)
	}
	next
}

$1 ~ /^(menu)?config$/ && sub(/^PERFRING_/, "", $2) && !seen[$2]++ {
	value = ($2 in values) ? values[$2] : 0
	printf "#define PERFRING_CONFIG_%s %s\n", $2, value == "y" ? 1 : value
}

END {
	gsub(/"/, "", values["ARCH"])
	printf "\n#include <perfring/arch/%s/target.h>\n\n#endif\n", values["ARCH"]
}
