#!/usr/bin/env bash
# Runs the model client's tests against a real llama.cpp server, which is given the weights that
# scripts/with-ollama.sh has provided.
source "$(dirname "$0")/lib.sh"

version=9222
dir=$cache/llama-$version
provide "$dir" conda_env "$dir" "llama.cpp=$version=cpu*" || die "could not install llama.cpp: it needs micromamba"

model=${DRYDOCK_TEST_MODEL:?run this through make test-llama}
weights=$(ollama show --modelfile "$model" | sed -n 's/^FROM //p')
log=.tools/log/llama-server.log
: >"$log"
# Port 0 has the system choose a free one, which the server then logs.
"$dir/bin/llama-server" --model "$weights" --alias "$model" --chat-template chatml --ctx-size 1024 --parallel 1 --threads 1 \
	--host 127.0.0.1 --port 0 </dev/null >>"$log" 2>&1 &
server=$!
trap 'kill "$server"' EXIT
wait_for 120 grep -q 'listening on http' "$log" || die "llama.cpp did not start: see $log"

DRYDOCK_TEST_LLAMA=$(grep -m1 -o 'listening on http[^ ]*' "$log" | cut -d' ' -f3) \
	go test -tags integration,soak -run TestRealLlamaCpp -count 1 -v ./agents/llm
