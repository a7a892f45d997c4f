#!/usr/bin/env bash
# All of `make test`. What must be downloaded arrives while Go compiles.
source "$(dirname "$0")/lib.sh"

# The steps of the set-up are left to finish after a failure: apt must not be cut short.
trap wait EXIT
{ scripts/engine.sh && scripts/test-programs.sh; } &
engine=$!
scripts/tools.sh &
tools=$!
if have curl; then scripts/with-ollama.sh true & else true & fi
model=$!

say "Compiling"
go build ./...
wait "$tools"
scripts/lint.sh
wait "$engine"
wait "$model"
scripts/go-test.sh unit
scripts/with-ollama.sh scripts/with-apptainer.sh scripts/go-test.sh integration
say "All tests passed in $((SECONDS / 60)) min $((SECONDS % 60)) s"
