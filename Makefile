VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
LDFLAGS := -ldflags "-X main.version=$(VERSION)"

.PHONY: build install tools engine lint test demo bench soak clean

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

# A real repair of examples/cart.
demo: engine build
	@scripts/with-ollama.sh --demo scripts/demo.sh

# The fast judge against --plain. BUGS takes any selectors.
bench: engine
	go run ./internal/benchmark $(BUGS)

soak: engine
	go test -tags integration,soak -run Soak -timeout 60m -v ./e2e

# Downloads stay in the user's cache folder, under drydock-tools.
clean:
	rm -rf bin .tools .mypy_cache .ruff_cache
