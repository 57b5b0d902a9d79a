GOLANGCI_LINT_VERSION := 2.15.0

# One on PATH will do if it is the pinned version.
GOLANGCI_LINT = $(if $(filter $(GOLANGCI_LINT_VERSION),$(shell golangci-lint version --short 2>/dev/null)),golangci-lint,bin/golangci-lint-$(GOLANGCI_LINT_VERSION))

.PHONY: bench build setup demo test lint clean

build:
	go build -o bin/cuq ./cmd/cuq

# Installs Coq, z3 and rust-src where they are missing.
setup:
	@scripts/setup.sh

# The example has a refuted kernel, so status 1 is the right answer.
demo: setup build
	bin/cuq verify examples/demo; test $$? -eq 1

test: setup
	go test -timeout 20m ./...

# Ratios on this machine. It is no test, and nothing fails on a figure.
bench: setup build
	go run ./internal/bench bin/cuq

lint: $(filter bin/%,$(GOLANGCI_LINT))
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt -w on:" $$unformatted; exit 1; }
	go vet ./...
	$(GOLANGCI_LINT) run

bin/golangci-lint-$(GOLANGCI_LINT_VERSION):
	GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
	mv bin/golangci-lint $@

clean:
	rm -rf bin
