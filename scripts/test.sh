#!/usr/bin/env bash
# All of `make test`. What must be downloaded arrives while Go compiles.
source "$(dirname "$0")/lib.sh"

# Go's compiler and linters take less time if they collect garbage less often.
compiler_gogc=${GOGC:-400}
# Nothing here reads debugging information, which takes a good part of the compilers' time.
GOFLAGS="-gcflags=all=-dwarf=false $(go env GOFLAGS)" CGO_CFLAGS="$(go env CGO_CFLAGS) -g0"
export GOFLAGS CGO_CFLAGS

# The steps of the set-up are left to finish after a failure: apt must not be cut short.
trap wait EXIT
{ scripts/engine.sh && scripts/test-programs.sh; } &
engine=$!
{ scripts/tools.sh && scripts/clients.sh; } &
tools=$!
if have curl; then scripts/with-ollama.sh true & else true & fi
model=$!

say "Compiling"
GOGC=$compiler_gogc go build ./...
wait "$engine"
wait "$model"
wait "$tools"

# What has no time limit takes only the CPU that the rest leaves.
GOGC=$compiler_gogc nice -n 19 scripts/lint.sh &
lint=$!

# Each package's tests have a cache of their own, so two would build these layers side by side.
rm -rf .tools/cache
quietly common-layers go run ./cmd/drydock build examples/cart --cache-dir .tools/cache || die "examples/cart could not be built"

# The end-to-end tests begin with those that take their turn alone. One other part at a time fills the core that they leave.
scripts/with-apptainer.sh scripts/go-test.sh e2e &
e2e=$!
failed=()
wait "$lint" || failed+=(lint)
say "Running the tests of the containers' Python"
.tools/bin/pytest -q dockerfiles/tests || failed+=(python)
GOGC=$compiler_gogc scripts/go-test.sh unit || failed+=(unit)
GOGC=$compiler_gogc scripts/go-test.sh race || failed+=(race)
scripts/with-ollama.sh scripts/go-test.sh integration || failed+=(integration)
wait "$e2e" || failed+=(e2e)
((${#failed[@]} == 0)) || die "these failed: ${failed[*]}"
say "All tests passed in $((SECONDS / 60)) min $((SECONDS % 60)) s"
