#!/bin/sh
# Runs the demo's programs, which are in the folder $1, under the collector $2.
set -eu
cd "$1"
rm -f demo.swr orders.prof
set -- "$2" --with-sigwatch -o demo.swr -- ./launcher ./orders

# Debian's default of 3 keeps perf events from everyone but root.
if [ "$(id -u)" != 0 ] && [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -gt 2 ]; then
	echo "perf_event_paranoid is above 2, so the demo runs through sudo."
	trap 'sudo chown "$(id -u)" demo.swr' EXIT
	set -- sudo "$@"
fi

# The collector ends as its command did, by SIGIO. The shell's own word on that is muted.
status=0
{ sh -c 'exec "$@" 2>&3' sh "$@" || status=$?; } 3>&2 2>/dev/null
[ "$status" = $((128 + 29)) ]
