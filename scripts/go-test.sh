#!/usr/bin/env bash
# Usage: go-test.sh unit | race | integration | e2e
#
# Runs one part of the Go tests. "race" is the unit tests of the packages whose work is
# concurrent, under the race detector. "integration" is the tests that only the build tag
# brings in, and needs an engine and scripts/with-ollama.sh. It leaves out "e2e", which needs
# an engine and scripts/with-apptainer.sh. Where CI is set, a skipped test is a failure.
source "$(dirname "$0")/lib.sh"

test_files() {
	go list "$@" -f '{{range .TestGoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{range .XTestGoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}' ./... |
		grep . | grep -vF "$PWD/e2e/" | sort
}

case ${1:-} in
unit) args=(-timeout 10m ./...) ;;
race)
	packages=(./agents ./agents/{llm,external} ./sandbox/judge ./cmd/internal/{campaign,progress,runs} ./internal/{gitcache,store})
	# Compiling is most of the work, and can give way to other tests.
	nice -n 19 go build -race "${packages[@]}"
	args=(-race -timeout 10m "${packages[@]}")
	;;
integration)
	names=() packages=()
	while read -r file; do
		packages+=("${file%/*}")
		while read -r name; do names+=("$name"); done < <(sed -En 's/^func ((Test|Fuzz|Example)[[:alnum:]_]*)\(.*/\1/p' "$file")
	done < <(comm -13 <(test_files) <(test_files -tags integration))
	((${#names[@]})) || die "found no integration tests"
	args=(-tags integration -timeout 45m -run "^($(IFS='|' && echo "${names[*]}"))\$" "${packages[@]}")
	;;
e2e)
	# These tests often wait, for a download or a time limit, so one more runs than there are cores.
	args=(-tags integration -parallel "$(($(getconf _NPROCESSORS_ONLN) + 1))" -timeout 45m ./e2e)
	;;
*) die "usage: $0 unit | race | integration | e2e" ;;
esac

log=.tools/log/$1-tests.log
say "Running the $1 tests; their whole output goes to $log"
# Only -v shows skipped tests. The linter has run vet already.
if ! go test -v -vet=off -count=1 "${args[@]}" 2>&1 | tee "$log" | { grep --line-buffered -E '^(ok|FAIL)[[:space:]]' || true; }; then
	grep -Ev '^[[:space:]]*(=== (RUN|PAUSE|CONT)|--- PASS|PASS$|ok[[:space:]]|\?)' "$log" >&2
	die "the $1 tests failed"
fi
if grep -E '^[[:space:]]*--- SKIP' "$log" >&2 && [[ -n ${CI:-} ]]; then
	die "tests were skipped, which CI does not allow"
fi
