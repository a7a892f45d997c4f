#!/usr/bin/env bash
# All of `make test-cluster`: job arrays on a real one-node Slurm, run by an ordinary
# user with Apptainer, from a pack that holds the release build. It needs root.
# TESTS is a pattern for other tests to run there.
source "$(dirname "$0")/lib.sh"

if [[ ${1:-} != --inner ]]; then
	scripts/engine.sh
	scripts/release.sh --check test
	# The model is packed from its files, so it must be this script's own server that has it.
	PRIVATE_OLLAMA=1 exec scripts/with-apptainer.sh scripts/with-ollama.sh scripts/with-slurm.sh scripts/test-cluster.sh --inner
fi

# A task starts its own Ollama as an ordinary user, who cannot enter root's cache folder.
ollama=$(command -v ollama)
if [[ $ollama == "$cache"/* ]]; then
	copy=$(mktemp -d /var/tmp/drydock-ollama.XXXXXX)
	trap 'rm -rf "$copy"' EXIT
	cp -a "${ollama%/bin/ollama}/." "$copy" && chmod 755 "$copy"
	PATH=$copy/bin:$PATH
fi
OLLAMA_MODELS=$cache/ollama-home/models go test -tags integration,cluster -run "${TESTS:-^TestSlurm}" -timeout 40m -count 1 -v ./e2e
