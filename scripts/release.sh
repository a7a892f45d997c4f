#!/usr/bin/env bash
# Usage: release.sh [--check] VERSION
#
# Builds dist/drydock for this Linux machine's processor. The parsers are C, so an
# ordinary build needs a glibc as new as this machine's; this one is linked statically.
# dist/drydock-VERSION-linux-PROCESSOR.tar.gz has it as bin/drydock, beside the checkout's files.
# --check then runs it where the only C library is glibc 2.17, which needs root.
source "$(dirname "$0")/lib.sh"
check=
if [[ ${1:-} == --check ]]; then check=yes && shift; fi
(($# == 1)) || die "usage: $0 [--check] VERSION"
[[ $(go env GOOS) == linux ]] || die "a release for clusters is built on Linux"

# With these tags Go looks up hosts and users itself, and loads no part of glibc for that.
CGO_ENABLED=1 go build -trimpath -tags netgo,osusergo -o dist/drydock \
	-ldflags "-s -w -X main.version=$1 -linkmode external -extldflags -static" ./cmd/drydock
if readelf --program-headers --dynamic dist/drydock | grep -E 'INTERP|NEEDED'; then
	die "dist/drydock needs shared libraries"
fi
package=dist/drydock-$1-linux-$(go env GOARCH).tar.gz
git ls-files -z | tar --create --gzip --file "$package" --owner 0 --group 0 --transform "s,^dist/,bin/,;s,^,drydock-$1/,S" \
	dist/drydock --null --files-from -
say "Built dist/drydock and $package"
[[ -n $check ]] || exit 0

sysroot=$cache/glibc-2.17
platform=$(uname -m | sed 's/x86_64/64/')
provide "$sysroot" conda_env "$sysroot" "sysroot_linux-$platform=2.17" || die "could not install glibc 2.17"
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
cp -a "$sysroot"/*/sysroot/lib64 examples/cart examples/ranges dist/drydock "$root"
mkdir "$root/tmp"
chroot "$root" /lib64/libc.so.6 | grep -m1 'version 2\.17' >&2
# Telling a fix's size class parses the source, and so runs the C code.
sizes() { "$@" bugs --size SM cart ranges --json | grep -c '"bug"'; }
[[ $(HOME=/tmp sizes chroot "$root" /drydock) == 2 ]] || die "dist/drydock does not work beside glibc 2.17"
say "It runs there"
