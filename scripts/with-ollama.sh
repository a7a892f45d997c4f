#!/usr/bin/env bash
# Usage: with-ollama.sh [--demo] COMMAND...
#
# Runs COMMAND with OLLAMA_HOST and DRYDOCK_TEST_MODEL naming a server and a model
# that work, and DRYDOCK_TEST_EMBED_MODEL an embedding model. If no Ollama answers, a
# private one runs on loopback for that long.
# --demo looks for a model that can repair a small bug, and not for the smallest.
#
#   DRYDOCK_TEST_MODEL  a model that the running Ollama has; likewise DRYDOCK_TEST_EMBED_MODEL
#   HF_MODELS           the Hugging Face models to try importing, in order; they must use ChatML
#   PRIVATE_OLLAMA=1    start a private server without looking for a running one
caller=$PWD
source "$(dirname "$0")/lib.sh"

version=0.24.0
embedder=sentence-transformers/all-MiniLM-L6-v2
smallest=HuggingFaceTB/SmolLM2-135M-Instruct
if [[ ${1:-} == --demo ]]; then
	shift
	for_demo=true pull=qwen2.5-coder:1.5b
	quantize=(--quantize q8_0) # Half the memory, and so twice the speed on a CPU.
	: "${HF_MODELS:=Qwen/Qwen2.5-Coder-1.5B-Instruct HuggingFaceTB/SmolLM2-1.7B-Instruct}"
else
	for_demo=false pull=qwen2.5-coder:0.5b quantize=()
	: "${HF_MODELS:=$smallest}"
fi
(($#)) || die "usage: $0 [--demo] COMMAND..."
have curl || die "curl is needed to find and fetch a model: install it"

# url spells OLLAMA_HOST out. A bare host has Ollama's port, a URL its scheme's.
url() {
	local host=${OLLAMA_HOST:-127.0.0.1} path=
	if [[ $host != *://* ]]; then
		if [[ $host == */* ]]; then path=/${host#*/} host=${host%%/*}; fi
		[[ $host =~ :[0-9]+$ ]] || host+=:11434
		[[ $host != :* ]] || host=127.0.0.1$host
		host=http://$host$path
	fi
	sed 's|//0\.0\.0\.0|//127.0.0.1|; s|//\[::\]|//[::1]|; s|/$||' <<<"$host"
}

api() { curl --silent --fail --globoff --connect-timeout 5 --noproxy localhost,127.0.0.1,::1 "$(url)/api/$1" "${@:2}"; }
models() { api tags | grep -o '"name": *"[^"]*"' | cut -d'"' -f4 || true; }
has_model() { api show --data "{\"model\": \"$1\"}" >/dev/null; }

# find_ollama makes sure that there is an ollama command.
find_ollama() {
	have ollama && return
	local dir=$cache/ollama-$version
	have micromamba || die "there is no Ollama: install it (your package manager calls it 'ollama'), or install micromamba"
	provide "$dir" conda_env "$dir" "ollama=$version=cpu*" || die "could not install Ollama: install it by hand"
	PATH=$dir/bin:$PATH
}

server=
stop_server() {
	[[ -n $server ]] || return 0
	kill "$server" 2>/dev/null || true
	wait "$server" 2>/dev/null || true
}
trap stop_server EXIT
trap 'exit 130' INT TERM

start_server() {
	local log=.tools/log/ollama-$$.log
	find_ollama
	mkdir -p "$cache/ollama-home"
	: >"$log"
	# Port 0 has the system choose a free one, which the server then logs.
	HOME=$cache/ollama-home OLLAMA_MODELS=$cache/ollama-home/models OLLAMA_HOST=127.0.0.1:0 OLLAMA_NO_CLOUD=1 OLLAMA_NOPRUNE=1 \
		ollama serve </dev/null >>"$log" 2>&1 &
	server=$!
	wait_for 60 grep -q 'Listening on ' "$log" || die "Ollama did not start: see $log"
	OLLAMA_HOST=$(grep -m1 -o 'Listening on [0-9.:]*' "$log" | cut -d' ' -f3)
	export OLLAMA_HOST
	wait_for 60 api version >/dev/null || die "Ollama does not answer: see $log"
	say "Started a private Ollama at $OLLAMA_HOST; it stops when this command ends"
}

# download REPOSITORY DIR [FILE...] fetches a model's weights, its tokenizer and those files.
download() {
	local file
	for file in config.json tokenizer.json tokenizer_config.json "${@:3}" model.safetensors; do
		curl --silent --show-error --fail --location --retry 3 --connect-timeout 30 --create-dirs --output "$2/$file" \
			"${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/main/$file" || return
	done
}

# `ollama create` sends no subfolder, so the pooling module's setting moves to the top one.
download_embedder() {
	download "$1" "$2" special_tokens_map.json modules.json || return
	sed -i.old 's/1_Pooling/./' "$2/modules.json"
	sed -i.old '1s/{/{"pooling_mode_mean_tokens": true,/' "$2/config.json"
	echo 'FROM .' >"$2/Modelfile"
}

# Without a template, Ollama may send prompts with no chat markup at all. This one leaves a last
# message of the assistant's open, so that a reply can be begun.
download_chat() {
	download "$1" "$2" || return
	cat >"$2/Modelfile" <<-'END'
		FROM .
		TEMPLATE """{{ range $i, $m := .Messages }}{{ $last := eq (len (slice $.Messages $i)) 1 }}<|im_start|>{{ .Role }}
		{{ .Content }}{{ if not $last }}<|im_end|>
		{{ else if ne .Role "assistant" }}<|im_end|>
		<|im_start|>assistant
		{{ end }}{{ end }}"""
		PARAMETER stop <|im_end|>
		PARAMETER stop <|im_start|>
	END
}

# import_first KIND REPOSITORY... sets model to the first that can be had.
import_first() {
	local repository dir
	for repository in "${@:2}"; do
		model=$(tr '[:upper:]' '[:lower:]' <<<"${repository##*/}")
		has_model "$model" && return
		say "Importing $repository from Hugging Face"
		find_ollama
		dir=$cache/weights-$model
		if provide "$dir" "download_$1" "$repository" "$dir" && quietly ollama-create ollama create "$model" --file "$dir/Modelfile" "${quantize[@]}"; then
			rm -rf "$dir" # The server has its own copy now.
			return
		fi
		say "$repository is not available"
	done
	return 1
}

import_model() {
	# shellcheck disable=SC2086 # A list of words.
	import_first chat $HF_MODELS || die "no model could be fetched: run 'ollama serve' and 'ollama pull $pull', then try again"
}

choose_embedder() {
	local model=${DRYDOCK_TEST_EMBED_MODEL:-}
	if [[ -z $model ]] || ! has_model "$model"; then
		import_first embedder "$embedder" ||
			die "no embedding model could be fetched: run 'ollama pull all-minilm' and set DRYDOCK_TEST_EMBED_MODEL=all-minilm"
	fi
	export DRYDOCK_TEST_EMBED_MODEL=$model
}

# choose_model sets model to one that a server of the user's own has, or can get.
choose_model() {
	model=${DRYDOCK_TEST_MODEL:-}
	if [[ -n $model ]]; then
		has_model "$model" || die "the Ollama at $(url) has no model $model: run 'ollama pull $model'"
		return
	fi
	model=$(models | grep -Ei 'code|devstral' | grep -Eiv 'embed|[-:]base|[-:]cloud$' | sed -n 1p || true)
	[[ -z $model ]] || return 0
	pull_or_import
}

pull_or_import() {
	model=$pull
	has_model "$model" && return
	say "Pulling $model"
	api pull --data "{\"model\": \"$model\", \"stream\": false}" >/dev/null && has_model "$model" || import_model
}

if [[ -z ${PRIVATE_OLLAMA:-} ]] && api version >/dev/null; then
	say "Using the Ollama at $(url)"
	OLLAMA_HOST=$(url)
	export OLLAMA_HOST
	choose_model
else
	start_server
	# Tests always get the same model.
	if $for_demo; then pull_or_import; else import_model; fi
fi
$for_demo || choose_embedder
say "Using the model $model"
cd "$caller"
DRYDOCK_TEST_MODEL=$model "$@"
