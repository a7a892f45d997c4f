#!/usr/bin/env bash
# All of `make test`. What must be downloaded arrives while Go compiles.
source "$(dirname "$0")/lib.sh"

# Go's compiler and linters take less time if they collect garbage less often.
compiler_gogc=${GOGC:-400}

# The steps of the set-up are left to finish after a failure: apt must not be cut short.
trap wait EXIT
{ scripts/engine.sh && scripts/test-programs.sh; } &
engine=$!
scripts/tools.sh &
tools=$!
if have curl; then scripts/with-ollama.sh true & else true & fi
model=$!

say "Compiling"
GOGC=$compiler_gogc go build ./...
wait "$engine"
wait "$model"

# Each package's tests have a cache of their own, so two would build these layers side by side.
common_layers() {
	rm -rf .tools/cache
	quietly common-layers go run ./cmd/drydock build examples/cart --cache-dir .tools/cache
}

# Many integration tests take their turn alone, and leave a core for the rest.
common_layers && scripts/with-ollama.sh scripts/with-apptainer.sh scripts/go-test.sh integration &
integration=$!
wait "$tools"
failed=()
export GOGC=$compiler_gogc
# What has no time limit takes only the CPU that the integration tests leave.
nice -n 19 scripts/lint.sh || failed+=(lint)
scripts/go-test.sh unit || failed+=(unit)
scripts/go-test.sh race || failed+=(race)
wait "$integration" || failed+=(integration)
((${#failed[@]} == 0)) || die "these failed: ${failed[*]}"
say "All tests passed in $((SECONDS / 60)) min $((SECONDS % 60)) s"
