#!/usr/bin/env bash
# Makes sure that a Docker engine answers, and that a base image can be made without
# a registry. As root on Debian or Ubuntu it installs and starts what is missing;
# elsewhere it prints the step to take.
source "$(dirname "$0")/lib.sh"
PATH=$PATH:/usr/sbin:/sbin

# The docker client knows contexts, but it can be absent where an engine runs, and
# present where there is none.
answers() {
	local host=${DOCKER_HOST:-unix:///var/run/docker.sock}
	if have docker; then
		docker version >/dev/null 2>&1
	elif [[ $host == unix://* ]]; then
		curl --silent --fail --max-time 10 --unix-socket "${host#unix://}" http://localhost/_ping >/dev/null
	else
		say "There is no docker client to try $host with: assuming that it answers"
	fi
}

# chosen prints the user's own choice of engine, if it is not the system's.
chosen() {
	case ${DOCKER_HOST:-} in
	"") docker context show 2>/dev/null | sed -n '/^default$/!s/^/the Docker context /p' || true ;;
	unix:///var/run/docker.sock | unix:///run/docker.sock) ;;
	*) echo "DOCKER_HOST=$DOCKER_HOST" ;;
	esac
}

# running NAME reports whether a process of that name is alive, and not just unreaped.
running() { grep -Eqs "^[0-9]+ \($1\) [^Z]" /proc/[0-9]*/stat; }

# A killed engine leaves files that make the next one refuse to start, or wait for
# a containerd that is gone.
clear_leftovers() {
	rm -f /var/run/docker.pid /var/run/docker.sock
	running containerd ||
		rm -f /var/run/docker/containerd/containerd{.pid,.sock,.sock.ttrpc,-debug.sock} /run/containerd/containerd.sock
}

settled() { answers || ! running dockerd; }

start() {
	local log=$cache/dockerd.log
	if [[ -d /run/systemd/system ]]; then
		say "Starting the Docker engine with systemd"
		systemctl start docker && wait_for 60 answers && return
		systemctl stop docker docker.socket || true
	fi
	if running dockerd; then
		say "Waiting for the Docker engine that is already starting"
		wait_for 90 settled || die "dockerd runs but does not answer: restart it"
		answers && return
	fi
	# Where no service manager can start the engine, it often may not change the
	# network either. Drydock needs no bridge.
	say "Starting the Docker engine without a bridge network; it keeps running, and logs to $log"
	clear_leftovers
	setsid dockerd --bridge=none --iptables=false --ip-forward=false --ip-masq=false </dev/null >"$log" 2>&1 &
	wait_for 10 running dockerd && wait_for 90 settled && answers && return
	tail -n 15 "$log" >&2
	die "the Docker engine did not start: see $log"
}

explain_no_engine() {
	if [[ $OSTYPE == darwin* ]]; then
		die "no Docker engine answers: start Docker Desktop or Colima"
	elif [[ -S /var/run/docker.sock && ! -w /var/run/docker.sock ]]; then
		die "you may not use the Docker engine: run 'sudo usermod -aG docker $(id -un)' and log in again"
	elif have dockerd; then
		die "the Docker engine is not running: run 'sudo systemctl start docker'"
	elif have apt-get; then
		die "there is no Docker engine: run 'sudo apt-get install docker.io && sudo usermod -aG docker $(id -un)' and log in again"
	fi
	die "there is no Docker engine: install your system's docker package and start it"
}

# need_for_base TOOL STEP: Drydock makes its own base image when told to, or when it
# cannot reach the registry.
need_for_base() {
	have "$1" && return
	[[ ${DRYDOCK_BASE_IMAGE:-} != bootstrap ]] || die "DRYDOCK_BASE_IMAGE=bootstrap needs $1: $2"
	say "Without $1 the base image must come from its registry. To do without the registry, $2"
}

packages=()
have mmdebstrap || packages+=(mmdebstrap)
have curl || packages+=(curl ca-certificates)

if answers; then
	if can_install && ((${#packages[@]})); then apt_install "${packages[@]}"; fi
else
	[[ -z $(chosen) ]] || die "no Docker engine answers at $(chosen): start it, or unset that choice"
	can_install || explain_no_engine
	if ! have dockerd; then
		packages+=(docker.io)
		# With AppArmor in the kernel, the engine starts no container without its parser.
		if grep -qs Y /sys/module/apparmor/parameters/enabled; then packages+=(apparmor); fi
	fi
	if ((${#packages[@]})); then apt_install "${packages[@]}"; fi
	answers || start
fi
need_for_base mmdebstrap "run 'sudo apt-get install mmdebstrap' on Debian or Ubuntu"
need_for_base micromamba "install micromamba and put it on your PATH"
