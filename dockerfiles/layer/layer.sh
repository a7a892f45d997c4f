#!/bin/bash
# Runs /build/step.sh, and lists in /build/out what it changed and deleted.
# A step may add lines to /build/out/notes, and write /build/out/packages.
set -euo pipefail
export HOME=/tmp/home
mkdir -p "$HOME" /build/out
. /build/host/env.sh
. /build/vars.sh
. /build/lib.sh

# Lists the files that belong in an image: neither caches nor what the engine mounts.
snapshot() {
	find / -xdev -mindepth 1 -regextype posix-extended \
		-regex '/(proc|sys|dev|run|tmp|root|build|work|var/(cache|log|tmp|lib/apt)|etc/(hosts|hostname|resolv\.conf))' -prune \
		-o -regex "${KEEP:-.*}" -printf '%P\t%i:%s:%m:%C@\0' | LC_ALL=C sort -z
}

names() { sed -z 's/\t[^\t]*$//' "$@" | LC_ALL=C sort -z; }

if [ -n "${TOOLS:-}" ]; then
	# shellcheck disable=SC2086 # A list of words.
	apt_install $TOOLS
fi

# Few steps need a compiler. One that asks for it ends with status 42, and is run
# again with one.
if ! command -v gcc >/dev/null; then
	mkdir /build/shims
	for name in cc gcc c++ g++; do
		printf '#!/bin/sh\nkill -USR1 %d\nexit 1\n' $$ >"/build/shims/$name"
		chmod +x "/build/shims/$name"
	done
	PATH=$PATH:/build/shims
	trap 'echo "This step needs a C compiler."; exit 42' USR1
fi

snapshot >/build/before
bash -euo pipefail -c '. /build/lib.sh; . /build/step.sh' 2>&1 &
wait $! || exit 1
snapshot >/build/after

cd /build
LC_ALL=C comm -z -23 <(names before) <(names after) >out/deleted
{
	find out -type f -printf 'build/%p\0' | LC_ALL=C sort -z
	LC_ALL=C comm -z -13 before after | names
} >changed
