#!/usr/bin/env bash
# Usage: with-host.sh tls|ssh|containerd|rootless|podman COMMAND...
#
# Runs COMMAND with Docker's variables naming a private, empty engine of that kind, which
# listens on this machine only and is removed afterwards. It needs root and Debian's packages;
# "containerd" needs a dockerd from version 24 on first in PATH.
caller=$PWD
source "$(dirname "$0")/lib.sh"
PATH=$PATH:/usr/sbin:/sbin
(($# > 1)) || die "usage: $0 tls|ssh|containerd|rootless|podman COMMAND..."
((EUID == 0)) || die "a private engine can be started only by root"

dir=$(mktemp -d /var/tmp/drydock-host-XXXXXX)
chmod 755 "$dir"
socket=unix://$dir/engine.sock
servers=()
clean_up() {
	local pid
	for pid in "${servers[@]}"; do
		kill "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	awk -v dir="$dir/" 'index($2, dir) == 1 { print $2 }' /proc/mounts | sort -r | xargs -r umount --lazy
	rm -rf "$dir"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

need() { have "$1" || die "there is no $1: run 'apt-get install --no-install-recommends $2'"; }
free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }
pings() { curl --silent --fail --unix-socket "${socket#unix://}" http://localhost/_ping >/dev/null; }

serve() {
	(cd "$dir" && exec "$@") </dev/null >>"$dir/log" 2>&1 &
	servers+=($!)
}

# dockerd_in FOLDER prints the command of an engine that shares nothing with the system's.
dockerd_in() {
	echo "${config:-{\}}" >"$1/daemon.json"
	echo dockerd --config-file "$1/daemon.json" --data-root "$1/data" --exec-root "$1/run" --pidfile "$1/pid" --host "$socket" \
		--bridge=none --iptables=false --ip-forward=false --ip-masq=false
}

# certificate NAME USAGE signs a key for the loopback address.
certificate() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "/CN=$2" -CA "$dir/ca.pem" -CAkey "$dir/ca-key.pem" \
		-addext basicConstraints=CA:FALSE -addext "extendedKeyUsage=$2" -addext subjectAltName=IP:127.0.0.1 \
		-keyout "$dir/${1}key.pem" -out "$dir/${1}cert.pem" 2>>"$dir/log"
}

unset DOCKER_CONTEXT DOCKER_TLS_VERIFY DOCKER_CERT_PATH
export DOCKER_HOST=$socket
# shellcheck disable=SC2046 # dockerd_in prints a list of words.
case $1 in
tls)
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=ca -keyout "$dir/ca-key.pem" -out "$dir/ca.pem" 2>>"$dir/log"
	certificate server- serverAuth
	certificate "" clientAuth
	export DOCKER_TLS_VERIFY=1 DOCKER_CERT_PATH=$dir
	DOCKER_HOST=tcp://127.0.0.1:$(free_port)
	serve $(dockerd_in "$dir") --host "$DOCKER_HOST" --tlsverify --tlscacert "$dir/ca.pem" --tlscert "$dir/server-cert.pem" --tlskey "$dir/server-key.pem"
	;;
ssh)
	need sshd openssh-server
	port=$(free_port)
	ssh-keygen -q -t ed25519 -N '' -f "$dir/server"
	ssh-keygen -q -t ed25519 -N '' -f "$dir/client"
	mkdir -p /run/sshd "$dir/bin"
	serve $(dockerd_in "$dir")
	serve "$(command -v sshd)" -D -e -f /dev/null -h "$dir/server" -o "ListenAddress=127.0.0.1:$port" -o PidFile=none -o StrictModes=no \
		-o "AuthorizedKeysFile=$dir/client.pub" -o PasswordAuthentication=no -o "SetEnv=DOCKER_HOST=$socket"
	# Docker's address has no room for a key, and the user's own ssh files stay as they are.
	echo "[127.0.0.1]:$port $(cat "$dir/server.pub")" >"$dir/known"
	printf '#!/bin/sh\nexec %s -F /dev/null -i %s -o UserKnownHostsFile=%s "$@"\n' "$(command -v ssh)" "$dir/client" "$dir/known" >"$dir/bin/ssh"
	chmod +x "$dir/bin/ssh"
	PATH=$dir/bin:$PATH DOCKER_HOST=ssh://root@127.0.0.1:$port
	;;
containerd)
	config='{"features": {"containerd-snapshotter": true}}'
	serve $(dockerd_in "$dir")
	;;
rootless)
	need rootlesskit "rootlesskit uidmap"
	user=${ROOTLESS_USER:?name an ordinary user with subordinate IDs in ROOTLESS_USER}
	command=$(dockerd_in "$dir")
	chown -R "$user" "$dir"
	# shellcheck disable=SC2086 # A list of words.
	serve setpriv --reuid "$user" --regid "$(id -g "$user")" --init-groups env HOME="$dir" XDG_RUNTIME_DIR="$dir" \
		rootlesskit --copy-up=/etc --copy-up=/run --state-dir "$dir/kit" sh -c 'rm -f /run/docker /run/containerd; exec "$@"' - $command
	;;
podman)
	need podman podman
	# As with the Docker engines here, the machine's network is left as it is.
	export DRYDOCK_BUILD_NETWORK=host
	# Podman's usual limits are above those that root has in a virtual machine or container of its own.
	printf '[containers]\ndefault_ulimits = ["nofile=8192:8192", "nproc=8192:8192"]\n' >"$dir/containers.conf"
	serve env CONTAINERS_CONF="$dir/containers.conf" podman --runtime runc --events-backend file --root "$dir/data" --runroot "$dir/run" --tmpdir "$dir/tmp" system service --time 0 "$socket"
	;;
*) die "there is no kind of host called $1" ;;
esac
wait_for 60 pings || { tail -n 15 "$dir/log" >&2 && die "the engine did not start"; }
say "Using a private engine ($1) at $DOCKER_HOST"
cd "$caller"
"${@:2}"
