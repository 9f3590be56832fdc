#!/bin/sh
# Prints the manual page of the program $1: the prose in $2, around what its --help says.
set -eu
program=$1
name=$(basename "$program")

help_section() {
	printf '.SS %s\n.nf\n' "$name${1:+ $1}"
	"$program" "$@" --help |
		sed -e '/^Usage:/d' -e '/^Help Options:/,/^$/d' -e 's/^Application Options:/Options:/' \
			-e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\&&/" | cat -s
	echo .fi
}

printf '.TH %s 1 "" "%s" "User Commands"\n' "$(echo "$name" | tr '[:lower:]' '[:upper:]')" \
	"$("$program" --version)"
sed '/^@COMMANDS@$/,$d' "$2"
echo .SH COMMANDS
help_section
# `collect record` is plain collect again.
"$program" --help | sed -n '/^Other commands:/,/^$/s/^  [a-z]* \([a-z]*\) .*/\1/p' |
	grep -vx record | while read -r command; do help_section "$command"; done
sed '1,/^@COMMANDS@$/d' "$2"
