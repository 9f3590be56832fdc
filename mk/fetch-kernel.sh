#!/bin/sh
# Puts Debian's current cloud kernel of a series (6.1, 6.12) in a folder, as package.deb and
# vmlinuz. Nothing is installed.
set -eu
here=$(realpath "$(dirname "$0")")
wanted=$1
series=$(echo "$wanted" | sed 's/\./\\./g')
mkdir -p "$2"
cd "$2"

# The arguments are options for apt.
download() {
	package=$(apt-cache "$@" search --names-only "^linux-image-$series\\.[0-9].*-cloud-amd64\$" |
		cut -d ' ' -f 1 | sort -V | tail -n 1)
	[ -n "$package" ] && apt-get "$@" download -qq "$package"
}

# Mirrors drop old kernels, so stale lists name packages that are gone, and not every system lists
# the security archive. So there is a second try, with lists of our own.
if ! download -o APT::Sandbox::User="$(id -un)"; then
	"$here/apt-sources.sh" apt
	download -c apt/apt.conf || {
		echo "Can't download Debian's $wanted cloud kernel." >&2
		exit 1
	}
	rm -r apt
fi
mv linux-image-*.deb package.deb
dpkg-deb --fsys-tarfile package.deb | tar -xO --wildcards './boot/vmlinuz-*' >vmlinuz.part
mv vmlinuz.part vmlinuz
