#!/usr/bin/env bash
# Usage: with-apptainer.sh COMMAND...
#
# Runs COMMAND with an Apptainer on the PATH: the machine's own, or conda-forge's.
caller=$PWD
source "$(dirname "$0")/lib.sh"
(($#)) || die "usage: $0 COMMAND..."

version=1.4.5
if ! have apptainer; then
	have micromamba || die "there is no Apptainer: install it, or install micromamba"
	# Root's tests run it as an ordinary user too, who cannot enter root's home.
	if ((EUID == 0)); then cache=/var/cache/drydock-tools && mkdir -p "$cache"; fi
	dir=$cache/apptainer-$version
	provide "$dir" conda_env "$dir" "apptainer=$version" || die "could not install Apptainer: install it by hand"
	# Only this one program: the environment has many others.
	mkdir -p "$dir/only" && ln -sf ../bin/apptainer "$dir/only/apptainer"
	PATH=$dir/only:$PATH
fi
cd "$caller"
exec "$@"
