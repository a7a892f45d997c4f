# Shared by the scripts in this folder. They run in the repository's root.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Downloads are kept outside the checkout, so that a second clone reuses them.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/drydock-tools
mkdir -p "$cache" .tools/bin .tools/log

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

# quietly NAME COMMAND... keeps a command's output in a log, and shows its end on failure.
quietly() {
	local log=.tools/log/$1.log
	shift
	"$@" >"$log" 2>&1 && return
	tail -n 25 "$log" >&2
	return 1
}

# provide DIR COMMAND... has COMMAND fill DIR, unless that was done before. What an
# interrupted run left in DIR is thrown away.
provide() (
	dir=$1
	shift
	if have flock; then
		exec 9>"$dir.lock"
		flock 9
	fi
	[[ -e $dir/.complete ]] && exit
	rm -rf "$dir"
	"$@" && touch "$dir/.complete"
)

# conda_env DIR PACKAGE... installs packages from conda-forge into DIR.
conda_env() {
	local dir=$1
	shift
	say "Installing $* from conda-forge"
	quietly "$(basename "$dir")" micromamba create --yes --prefix "$dir" --override-channels --channel conda-forge "$@"
}

can_install() {
	((EUID == 0)) && have apt-get && grep -Eqs '^ID(_LIKE)?=.*(debian|ubuntu)' /etc/os-release
}

apt_install() {
	say "Installing $* with apt"
	export DEBIAN_FRONTEND=noninteractive
	# One dead source fails the update, and need not stop the installation.
	quietly apt-update apt-get update || true
	quietly apt-install apt-get -o DPkg::Lock::Timeout=120 install --yes --no-install-recommends "$@" ||
		die "apt could not install $*"
}

# wait_for SECONDS COMMAND... waits until COMMAND succeeds.
wait_for() {
	local end=$((SECONDS + $1))
	shift
	until "$@"; do
		((SECONDS < end)) || return 1
		sleep 0.3
	done
}
