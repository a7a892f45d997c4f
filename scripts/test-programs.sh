#!/usr/bin/env bash
# Makes sure of the programs that the integration tests use beside the engine: a browser,
# a registry, skopeo and Apptainer.
source "$(dirname "$0")/lib.sh"

packages=()
have chromium || have chromium-browser || have google-chrome || [[ -n ${DRYDOCK_TEST_BROWSER:-} ]] || packages+=(chromium)
have skopeo || packages+=(skopeo)
have docker-registry || packages+=(docker-registry)
if ((${#packages[@]})); then
	can_install || die "the integration tests need more programs: run 'sudo apt-get install ${packages[*]}', or your system's like"
	# The registry's package would start one for the whole network.
	if [[ -d /run/systemd/system ]] && ! have docker-registry; then systemctl mask docker-registry; fi
	apt_install "${packages[@]}"
fi
scripts/with-apptainer.sh true
