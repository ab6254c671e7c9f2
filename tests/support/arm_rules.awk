# SPDX-License-Identifier: MIT
# Usage: awk -f arm_rules.awk FRAMES RULES. Judges the lines of sdk_unwind_arm_rules, fed by
# `objdump -d`, by those of `readelf --debug-dump=frames-interp`. Prints those that differ, and then
# the totals.
#
# Compilers' rows lag: clang describes a prologue at its end and no epilogue, and gcc misses some
# pops. So what objdump shows an instruction to do to the stack counts too, until the next row.

function reset(i) {
	cfa = row_cfa
	for (i = 4; i <= 14; i++)
		place[i] = row_place[i]
}

function take_row(text, count, i, words) {
	count = split(text, words, " ")
	row_cfa = words[1]
	for (i = 4; i <= 14; i++)
		row_place[i] = "u"
	for (i = 2; i < count; i += 2)
		row_place[words[i]] = words[i + 1]
	reset()
}

function base_of(rule) {
	sub(/[-+].*/, "", rule)
	return rule
}

function offset_of(rule) {
	sub(/^[^-+]*/, "", rule)
	return rule + 0
}

function move_sp(bytes) {
	if (base_of(cfa) == "r13")
		cfa = sprintf("r13%+d", offset_of(cfa) - bytes)
}

function transfer(list, pops, size, count, names, i, ends, bottom) {
	gsub(/.*\{|\}.*|,/, "", list)
	count = split(list, names, " ")
	if (list ~ /^[ds][0-9]/) {
		size = list ~ /^d/ ? 8 : 4
		count = split(list, ends, /-?[ds]/) == 3 ? ends[3] - ends[2] + 1 : count
		return move_sp((pops ? size : -size) * count)
	}
	bottom = -offset_of(cfa) - 4 * count
	for (i = 1; i <= count; i++)
		if (pops)
			place[number[names[i]]] = "u"
		else if (place[number[names[i]]] == "u")
			place[number[names[i]]] = sprintf("c%+d", bottom + 4 * i - 4)
	move_sp((pops ? 4 : -4) * count)
}

function run(op, operands, amount) {
	sub(/\.[nw]$/, "", op)
	amount = operands
	sub(/.*#/, "", amount)
	if (op ~ /^(b|bx|tb[bh])$/ || (op ~ /^(pop|ldmia|ldmfd|ldm|ldr|mov)$/ && operands ~ /^pc|pc\}/))
		reset()
	else if (op ~ /^v?(push|pop)$/ || (op ~ /^(stmdb|stmfd|ldmia|ldmfd|ldm)$/ && operands ~ /^sp!/))
		transfer(operands, op ~ /pop|ldm/)
	else if (op ~ /^(add|sub)w?$/ && operands ~ /^sp, (sp, )?#/)
		move_sp(op ~ /add/ ? amount : -amount)
	else if (op ~ /^add[sw]?$/ && operands ~ /^r7, (r7, )?#/ && base_of(cfa) == "r7")
		cfa = sprintf("r7%+d", offset_of(cfa) - amount)
	else if (op == "mov" && operands ~ /^sp, / && "r" number[substr(operands, 5)] == base_of(cfa))
		cfa = sprintf("r13%+d", offset_of(cfa))
	else if (op ~ /^(ldr|str)d?$/ && operands ~ /\[sp\], #|\[sp, #.*!/) {
		sub(/, \[.*/, "", operands)
		transfer(operands, op ~ /ldr/)
		move_sp(amount - (op ~ /ldr/ ? 4 : -4) * (op ~ /d$/ ? 2 : 1))
	}
}

function verdict(ours, i, answer) {
	if (ours[2] == "-")
		return "stopped"
	if (base_of(ours[2]) == base_of(cfa) && ours[2] != cfa)
		return "wrong"
	# A slot that this push is yet to fill lies below sp, where the walk takes the register.
	for (i = base_of(cfa) != "r13" && $0 ~ /push|stmdb|stmfd|\[sp, #-/ ? 12 : 4; i <= 12; i++) {
		answer = ours[i - 1]
		if (answer ~ /^[cu]/ && answer != place[i < 12 ? i : 14] &&
		    (answer != "u" || base_of(cfa) == "r13") && place[i < 12 ? i : 14] ~ /^[cu]/)
			return "wrong"
	}
	return ours[2] == cfa ? "same" : "other_base"
}

BEGIN {
	split("r1 r2 r3 r4 r5 r6 r7 r8 r9 sl fp ip sp lr", names, " ")
	for (i in names)
		number[names[i]] = number["r" i] = i
	number["ra"] = 14
}

NR == FNR {
	if ($4 == "CIE") {
		in_fde = 0
	} else if ($4 == "FDE") {
		split($6, range, /=|\.\./)
		sub(/^0+/, "", range[2])
		sub(/^0+/, "", range[3])
		in_fde = range[2] != ""
		rows[range[2]] = "r13+0"
		ends_of[range[2]] = range[3]
	} else if ($1 == "LOC") {
		split($0, heads, " ")
	} else if (in_fde && NF > 1) {
		gsub(/ \([a-z0-9]+\)/, "")
		sub(/^0+/, "", $1)
		rows[$1] = $2
		for (i = 3; i <= NF; i++)
			if (heads[i] in number)
				rows[$1] = rows[$1] " " number[heads[i]] " " $i
	}
	next
}

{
	split($0, parts, "\t")
	split(parts[1], ours, " ")
	address = parts[2]
	gsub(/[ :]/, "", address)
	if (address in ends_of)
		end = ends_of[address]
	if (end && (length(address) > length(end) ||
	    (length(address) == length(end) && address "" >= end "")))
		end = ""
	if (address in rows)
		take_row(rows[address])
	if (parts[4] ~ /^\./ || parts[4] == "")
		next
	is_padding = (has_left || is_padding) && parts[4] ~ /^nop/
	has_left = parts[4] ~ /^(b|bx|blx?|udf)(\.[nw])?$/ || parts[5] ~ /^pc|pc\}/
	if (is_padding)
		next

	set = substr(parts[3], 1, 8) ~ /^[0-9a-f]+$/ ? "arm" : "thumb"
	total[ours[1] == set ? "set_right" : ours[1] == "either" ? "set_open" : "set_wrong"]++
	if (ours[1] != set && ours[1] != "either")
		print "set_wrong", $0
	if (!end)
		next
	result = verdict(ours)
	total[result]++
	if (result != "same") {
		expected = cfa
		for (i = 4; i <= 12; i++)
			expected = expected " " place[i < 12 ? i : 14]
		print result, expected " |", $0
	}
	run(parts[4], parts[5])
}

END {
	count = split("same other_base stopped wrong set_right set_open set_wrong", names, " ")
	printf "total"
	for (i = 1; i <= count; i++)
		printf " %s %d", names[i], total[names[i]]
	print ""
}
