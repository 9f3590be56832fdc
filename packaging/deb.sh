#!/bin/sh
# Packs the tree installed under $1 as version $2, into the folder $3.
set -eu
umask 022
root=$(realpath "$1")
architecture=$(dpkg --print-architecture)

# dpkg-shlibdeps insists on a source package around it.
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
mkdir -p "$scratch/debian" "$root/DEBIAN"
touch "$scratch/debian/control"
depends=$(cd "$scratch" && dpkg-shlibdeps -O "$root"/usr/bin/* | sed 's/^shlibs:Depends=//')

cat >"$root/DEBIAN/control" <<CONTROL
Package: sigwatch
Version: $2
Architecture: $architecture
Maintainer: ${DEB_MAINTAINER:-The sigwatch developers}
Section: devel
Priority: optional
Depends: $depends
Suggests: libdebuginfod1, qemu-system-x86, prometheus-node-exporter
Description: signal watcher that explains deaths, and a harmless sampling profiler
 sigwatch records every signal to and from a process and says who ended it,
 how, and which earlier step made that fatal. collect profiles a process
 without putting anything into it.
CONTROL
dpkg-deb --root-owner-group -Zzstd -z3 --build "$root" "$3/sigwatch_$2_$architecture.deb"
