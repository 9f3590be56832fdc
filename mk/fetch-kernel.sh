#!/bin/sh
# Puts Debian's current cloud kernel of a series (6.1, 6.12) in a folder, as package.deb and
# vmlinuz. Nothing is installed.
set -eu
series=$(echo "$1" | sed 's/\./\\./g')
mkdir -p "$2"
cd "$2"

download() {
	package=$(apt-cache search --names-only "^linux-image-$series\\.[0-9].*-cloud-amd64\$" |
		cut -d ' ' -f 1 | sort -V | tail -n 1)
	[ -n "$package" ] && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package"
}

# Mirrors drop old kernels, so stale lists name packages that are gone.
if ! download; then
	[ "$(id -u)" = 0 ] && apt-get update -qq
	download || {
		echo "Can't download Debian's $1 cloud kernel. Run: sudo apt-get update" >&2
		exit 1
	}
fi
mv linux-image-*.deb package.deb
dpkg-deb --fsys-tarfile package.deb | tar -xO --wildcards './boot/vmlinuz-*' >vmlinuz.part
mv vmlinuz.part vmlinuz
