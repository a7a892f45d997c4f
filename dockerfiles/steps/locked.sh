#!/bin/bash
# Follows lib.sh when an image is rebuilt from a lock, and holds every installer to the
# versions in /build/locked. The host then checks what was installed against the lock.

# locked MANAGER SEPARATOR lists that manager's packages, as NAME, SEPARATOR and VERSION.
locked() { awk -v manager="$1" -v separator="$2" '$1 == manager { print $2 separator $3 }' /build/locked; }

eval "free_$(declare -f apt_install)"
apt_install() {
	local packages
	mapfile -t packages < <(locked "apt${PURPOSE:+/$PURPOSE}" =)
	if [ -f /build/locked.list ]; then
		cp /build/locked.list /build/host/sources.list
		printf '%s;\n' 'Dir::Etc::SourceList "/build/locked.list"' 'Dir::Etc::SourceParts "/dev/null"' \
			'Acquire::Check-Valid-Until "false"' >>/build/host/apt.conf
	fi
	free_apt_install --allow-downgrades "${packages[@]}"
}

eval "free_$(declare -f conda_install)"
conda_install() {
	local packages
	mapfile -t packages < <(locked "conda/${1##*/}" =)
	((${#packages[@]})) || { echo "The lock has no packages for $1." && return 1; }
	free_conda_install "$1" --no-deps "${packages[@]}"
}

python() {
	case $* in
	/build/python_packages.py*) command python -B /build/locked_wheels.py "${@:2}" ;;
	"-B /build/java/build/tools.py" | "-B /build/java/build/project.py") command python -B /build/locked_jars.py "$2" ;;
	*) command python "$@" ;;
	esac
}

# Set-up commands may install packages themselves.
if [ -d /build/tree ] && [ -f /build/python_packages.py ]; then
	locked pip == >/build/locked.txt
	export PIP_CONSTRAINT=/build/locked.txt UV_CONSTRAINT=/build/locked.txt
fi
