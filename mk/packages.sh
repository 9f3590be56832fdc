#!/bin/sh
# Names (check) or installs (install) those of the given Debian packages that are missing.
set -eu
mode=$1
shift

# Elsewhere, the compiler names what it lacks.
command -v dpkg-query >/dev/null || exit 0

present=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
missing=
for package; do
	echo "$present" | grep -qxF "installed $package" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if [ "$mode" = check ]; then
	echo "Missing packages. Install them with: sudo apt-get install$missing" >&2
	exit 1
fi

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

echo "Installing:$missing"
as_root apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
