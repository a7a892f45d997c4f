#!/usr/bin/env bash
# Puts the linters and pytest, at fixed versions, in .tools/bin.
source "$(dirname "$0")/lib.sh"

golangci=2.12.2 ruff=0.16.9 mypy=2.3.0 vermin=1.9.2
pytest=8.4.2
dir=$cache/lint-$golangci-$ruff-$mypy-$vermin-$pytest

install() {
	if have micromamba; then
		conda_env "$dir" "golangci-lint=$golangci" "ruff=$ruff" "mypy=$mypy" pip &&
			quietly pip "$dir/bin/python" -m pip install "vermin==$vermin" "pytest==$pytest"
	else
		say "Installing ruff, mypy and vermin with pip, and golangci-lint with go install"
		quietly venv python3 -m venv "$dir" &&
			quietly pip "$dir/bin/python" -m pip install "ruff==$ruff" "mypy==$mypy" "vermin==$vermin" "pytest==$pytest" &&
			quietly golangci-lint env GOBIN="$dir/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci"
	fi
}

provide "$dir" install || die "could not install the linters: they need micromamba, or Python 3.10 or later with venv"
for tool in golangci-lint ruff mypy vermin pytest; do
	ln -sf "$dir/bin/$tool" ".tools/bin/$tool"
done

apidiff=v0.0.0-20261211212107-2c960c75c82f
provide "$cache/apidiff-$apidiff" quietly apidiff env GOBIN="$cache/apidiff-$apidiff" go install "golang.org/x/exp/cmd/apidiff@$apidiff" ||
	die "could not install apidiff"
ln -sf "$cache/apidiff-$apidiff/apidiff" .tools/bin/apidiff
