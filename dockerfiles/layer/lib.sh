#!/bin/bash
# Functions for build steps.

# The time that every file of a layer is given: tree.Epoch.
EPOCH=946684800

# note TEXT records a decision that the user should know of in the image.
note() {
	echo "note: $*"
	echo "$*" >>/build/out/notes
}

apt_install() {
	local options=(-qq -o Acquire::Retries=3 -o Acquire::Languages=none -o Dpkg::Use-Pty=0
		-o 'Dpkg::Options::=--force-unsafe-io' -o 'Dpkg::Options::=--path-exclude=/usr/share/locale/*'
		-o 'Dpkg::Options::=--path-exclude=/usr/share/man/*' -c /build/host/apt.conf)
	# A bootstrapped base names no mirror: it takes the host's for as long as this runs.
	if ! grep -qs . /etc/apt/sources.list /etc/apt/sources.list.d/*; then
		options+=(-o Dir::Etc::SourceList=/build/host/sources.list)
	fi
	apt-get "${options[@]}" update
	DEBIAN_FRONTEND=noninteractive apt-get "${options[@]}" install -y --no-install-recommends "$@"
}

# conda_install PREFIX SPEC... installs from conda-forge, and records the exact builds.
conda_install() {
	local prefix=$1
	shift
	micromamba create -y -q --root-prefix /tmp/mamba --prefix "$prefix" --no-pyc \
		--override-channels --channel conda-forge "$@"
	find "$prefix/conda-meta" -name '*.json' -printf '%f\n' | sed -E 's/-([^-]+)-([^-]+)\.json$/=\1=\2/' |
		LC_ALL=C sort >>/build/out/packages
	# The records name the mirror that was used, and the time.
	rm -rf "$prefix/conda-meta" "$prefix"/{man,share/man,share/doc,share/info}
}

# precompile DIR... writes bytecode that is still valid once the layer's times are fixed.
precompile() {
	find "$@" -type f -name '*.py' \( -newermt "@$EPOCH" -o ! -newermt "@$((EPOCH - 1))" \) \
		-exec touch -d "@$EPOCH" {} +
	# Projects hold files that are not meant to compile, such as templates and test data.
	env -u SOURCE_DATE_EPOCH -u PYTHONPATH /opt/venv/bin/python -W ignore -m compileall -qq "$@" || true
}

# open_tree puts the bug's tree where tests will see it, and runs its set-up commands there.
open_tree() {
	mv /build/tree /work
	cd /work || return
	local command
	while IFS= read -r -d '' command; do
		echo "+ $command"
		bash -c "$command" </dev/null || { echo "The set-up command failed: $command" && return 1; }
	done </build/setup
}

# close_tree stores the built tree. Each container copies it back to a writable /work.
close_tree() {
	cd / && mv /work /opt/tree
}
