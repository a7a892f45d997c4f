#!/usr/bin/env bash
# Usage: api.sh [RELEASE]
#
# Fails if an exported Go name of the release, by default the Makefile's, no longer works as it did.
source "$(dirname "$0")/lib.sh"

release=${1:-$(sed -n 's/^RELEASE := //p' Makefile)}
released=$cache/api-$release

# describe writes the release's API into its folder, once for each machine.
describe() {
	mkdir -p "$released/source" &&
		git archive "$release" | tar -x -C "$released/source" &&
		(cd "$released/source" && rm -rf cmd e2e && "$apidiff" -m -w "$released/api" drydock) &&
		rm -rf "$released/source"
}

apidiff=$PWD/.tools/bin/apidiff
provide "$released" describe || die "could not read the API of $release; a shallow clone needs \`git fetch --unshallow\`"
# apidiff leaves out internal packages, and its exit status says nothing of what it found.
found=$("$apidiff" -m -incompatible "$released/api" drydock 2> >(grep -v '^Ignoring internal package' >&2))
# The number of the present edition is meant to rise.
breaks=$(grep -v 'images.Edition: value changed' <<<"$found" || true)
[[ -z $breaks ]] || die "these changes break a program written against $release:"$'\n'"$breaks"
