# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Bash completion for perfring. Verbs, flags and values come from the command's own help, so they
# are those of its configuration. Nothing here is expanded or evaluated: readline completes files.

# _perfring_offer PREFIX WORD...
_perfring_offer() {
	local word

	for word in "${@:2}"; do
		[[ $word != "$1"* ]] || COMPREPLY+=("$word")
	done
}

# _perfring_verbs COMMAND
_perfring_verbs() {
	"$1" --help 2>/dev/null | sed -n '/^Verbs:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# _perfring_flags COMMAND VERB prints a line for each flag: its name, then its value as help has it.
_perfring_flags() {
	"$1" help "$2" 2>/dev/null | awk '
		function print_kinds(text,    kinds, count, i, flag) {
			count = split(text, kinds, /[ ,]+/)
			for (i = 1; i <= count; i++) {
				flag = family
				if (kinds[i] != "" && sub(/KIND/, kinds[i], flag))
					print flag
			}
		}
		/^(  |      )-/ {
			family = $1 ~ /^--.*KIND/ ? $1 : ""
			if (family)
				sub(/.*: /, "")
		}
		/^$/ { family = "" }
		family { print_kinds($0); next }
		/^(  |      )-/ {
			sub(/^ +/, "")
			sub(/  .*/, "")
			for (last = 1; $last ~ /,$/; last++)
				;
			for (i = 1; i <= last; i++) {
				flag = $i
				sub(/[,[].*/, "", flag)
				print flag, $(last + 1)
			}
		}'
}

# _perfring_value PREFIX VALUE..., where a VALUE is as in help: FILE, uring|write, HZ|max.
_perfring_value() {
	local value choice choices

	for value in "${@:2}"; do
		IFS='|' read -ra choices <<<"$value"
		for choice in "${choices[@]}"; do
			case $choice in
			FILE) compopt -o default ;;
			DIR) compopt -o dirnames ;;
			[[:lower:][:digit:]]*) _perfring_offer "$1" "${choice%%\[*}" ;;
			esac
		done
	done
}

_perfring() {
	local program=${1/#\~\//$HOME/} current=$2 previous=$3 verb=${COMP_WORDS[1]}
	local flag value i flags=() values=() words=()

	COMPREPLY=()
	if ((COMP_CWORD == 1)) || [[ $verb == help && $COMP_CWORD == 2 ]]; then
		mapfile -t words < <(_perfring_verbs "$program")
		((COMP_CWORD == 2)) || words+=(help --help --version)
		_perfring_offer "$current" "${words[@]}"
		return
	fi

	# What follows -- is a command of the user's.
	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		compopt -o default
		if ((i + 1 == COMP_CWORD)) && [[ $current != */* ]]; then
			mapfile -t COMPREPLY < <(compgen -c -- "$current")
		fi
		return
	done

	# Readline makes three words of --flag=value.
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	while read -r flag value; do
		flags+=("$flag")
		[[ $flag != "$previous" || -z $value || $value == \[* ]] || values+=("$value")
	done < <(_perfring_flags "$program" "$verb")

	if ((${#values[@]})); then
		_perfring_value "$current" "${values[@]}"
	elif [[ $current == -* ]]; then
		_perfring_offer "$current" "${flags[@]}"
	else
		compopt -o default
	fi
}

complete -F _perfring perfring
