#!/bin/sh
# Debian packages.
#   check PACKAGE...          names those that are missing
#   install PACKAGE...        installs those that are missing
#   unpack FOLDER PACKAGE...  downloads and unpacks them, installing nothing
set -eu
mode=$1
shift

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

if [ "$mode" = unpack ]; then
	mkdir -p "$1"
	cd "$1"
	shift
	apt-get download -qq "$@" 2>/dev/null || { as_root apt-get update -qq && apt-get download -qq "$@"; }
	for archive in *.deb; do
		dpkg-deb --extract "$archive" .
		rm "$archive"
	done
	exit 0
fi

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

echo "Installing:$missing"
as_root apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
set -- install -qq -y --no-install-recommends $missing
if ! apt-get --simulate "$@" >/dev/null 2>&1 && grep -qx VERSION_CODENAME=bookworm /etc/os-release; then
	echo "Not all are in this system's sources; trying with Debian's security archive."
	lists=$(mktemp -d)
	trap 'as_root rm -r "$lists"' EXIT
	"$(dirname "$0")/apt-sources.sh" "$lists"
	set -- -c "$lists/apt.conf" "$@"
fi
as_root env DEBIAN_FRONTEND=noninteractive apt-get "$@"
