#!/usr/bin/env bash
# Runs every linter, and fails at the end if any of them did.
source "$(dirname "$0")/lib.sh"

failed=()
check() {
	say "${1##*/} ${*:2}"
	"$@" || failed+=("${1##*/}")
}

check .tools/bin/ruff check .
check .tools/bin/mypy --strict dockerfiles/runner dockerfiles/steps cmd/benchmark dockerfiles/java/build dockerfiles/probe sandbox/apptainer examples/strategies
# The runner must work on Python 3.6, which ruff and mypy can no longer target.
check .tools/bin/vermin --target=3.6- --eval-annotations --violations --no-tips dockerfiles sandbox/apptainer
check go vet -tags integration,soak,cluster,tuning ./...
check .tools/bin/golangci-lint run ./...
check scripts/api.sh

((${#failed[@]} == 0)) || die "lint failed: ${failed[*]}"
