VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
LDFLAGS := -ldflags "-X main.version=$(VERSION)"

.PHONY: build install tools engine lint test test-cluster test-hosts test-llama test-rebuild demo bench refhunks reference edition soak release clean

# bin/drydock
build:
	go build $(LDFLAGS) -o bin/drydock ./cmd/drydock

# Into PREFIX/bin if PREFIX is set, otherwise where `go install` puts it (GOBIN).
install:
ifdef PREFIX
	go build $(LDFLAGS) -o "$(DESTDIR)$(PREFIX)/bin/drydock" ./cmd/drydock
else
	go install $(LDFLAGS) ./cmd/drydock
endif

# The linters, in .tools/bin.
tools:
	@scripts/tools.sh

# A running Docker engine, and what the base image needs.
engine:
	@scripts/engine.sh

lint: tools
	@scripts/lint.sh

# Set-up, lint, unit tests, then the tests on a real engine and a real Ollama.
test:
	@scripts/test.sh

# A job array on a real one-node Slurm, with Apptainer and from a pack. It needs root.
test-cluster:
	@scripts/test-cluster.sh

# Rebuilds under a lock and a disk budget, on a second engine. It needs root.
test-rebuild: engine
	go test -tags integration,soak -run 'TestALockHolds|TestAChangeToTheDrivers|TestPinsAreBuiltOnce|TestJavaGradleWithNoSettings' -timeout 30m -count 1 -v ./e2e

# The sandbox's conformance tests on a private engine of each kind. It needs root.
HOSTS ?= tls ssh podman
test-hosts: engine
	@for host in $(HOSTS); do \
		scripts/with-host.sh $$host go test -tags integration -run TestTheEngineConforms -timeout 30m -count 1 ./sandbox/sandboxtest || exit; \
	done

# The model client against a real llama.cpp server, which takes 1 GB to install.
test-llama:
	@scripts/with-ollama.sh scripts/test-llama.sh

# A real repair of examples/cart.
demo: engine build
	@scripts/with-ollama.sh --demo scripts/demo.sh

# The fast judge against --plain. BUGS takes any selectors.
bench: engine
	go run ./cmd/benchmark $(BUGS)

# Reference fixes, hunk by hunk through the strategy multi.
refhunks: engine
	go run ./cmd/refhunks $(BUGS)

# docs/reference.md, from the commands' own help.
reference:
	go test ./cmd/drydock -run TestReferenceIsCurrent -update

# The way from the files that make images back to those of the last released edition, and its commit.
# That edition's images hold its runner, which is stored whole so that today's is free to change.
EDITION := 2
RELEASE := b7b199f
edition:
	git add --intent-to-add dockerfiles
	git diff -R --no-renames --src-prefix=b/ --dst-prefix=a/ --relative=dockerfiles $(RELEASE) -- \
		$(addprefix dockerfiles/,java layer steps) >dockerfiles/editions/$(EDITION).diff
	git diff --src-prefix=a/ --dst-prefix=b/ --relative=dockerfiles $$(git hash-object -t tree /dev/null) $(RELEASE) -- \
		dockerfiles/runner >>dockerfiles/editions/$(EDITION).diff

# dist/drydock, which runs on any glibc, and a package of it with the examples and the manual.
release:
	@scripts/release.sh $(VERSION)

soak: engine
	go test -tags integration,soak -run Soak -timeout 60m -v ./e2e

# Downloads stay in the user's cache folder, under drydock-tools.
clean:
	rm -rf bin dist .tools .mypy_cache .ruff_cache
