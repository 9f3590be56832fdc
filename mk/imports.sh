#!/bin/sh
# Checks that each folder includes only what docs/architecture.md allows it.
set -eu
status=0

allow() {
	[ -d "$1" ] || return 0
	if grep -rnE --include='*.[ch]' \
		'#include "(core|probes|sigwatch|collector|reports|reproducers|tests)/' "$1" |
		grep -vE "#include \"($1|$2)/"; then
		echo "$1 may import only: $2" >&2
		status=1
	fi
}

allow core core
allow probes core
allow reports core
allow reproducers core
allow sigwatch/watch 'core|probes'
allow sigwatch/commands 'core|probes|sigwatch/watch|reports|reproducers'
allow collector/sampler 'core|probes'
allow collector/commands 'core|probes|collector/sampler|sigwatch/watch|reports'
exit $status
