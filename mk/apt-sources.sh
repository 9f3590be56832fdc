#!/bin/sh
# Makes FOLDER/apt.conf, for `apt-get -c`: Debian 12 with its security archive, which alone has
# clang 22 and Linux 6.12, and which a root from debootstrap lacks. The system's sources stay as they are.
set -eu
mkdir -p "$1/lists/partial"
folder=$(realpath "$1")
key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'

cat >"$folder/sources.list" <<SOURCES
deb $key http://deb.debian.org/debian bookworm main
deb $key http://deb.debian.org/debian-security bookworm-security main
SOURCES
cat >"$folder/apt.conf" <<OPTIONS
Dir::Etc::SourceList "$folder/sources.list";
Dir::Etc::SourceParts "-";
Dir::State::Lists "$folder/lists";
Dir::Cache "$folder";
APT::Sandbox::User "$(id -un)";
OPTIONS
apt-get -c "$folder/apt.conf" update -qq
