GOLANGCI_LINT_VERSION := 2.12.2
ACTIONLINT_VERSION := 1.7.12

# The Debian suite whose Coq test-coq uses: trixie for Coq 8.20, sid for Rocq 9.
SUITE ?= trixie

# The flags of a release. With the same ones everywhere, no package is compiled twice.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath

# With -trimpath, two checkouts would share the linter's findings, and those name the other's files.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

# One on PATH will do if it is the pinned version.
GOLANGCI_LINT = $(if $(filter $(GOLANGCI_LINT_VERSION),$(shell golangci-lint version --short 2>/dev/null)),golangci-lint,bin/golangci-lint-$(GOLANGCI_LINT_VERSION))

.PHONY: build setup setup-cuda demo test test-all test-browser test-coq test-core test-guard test-hosts soak fuzz bench lint dist clean

build:
	go build -o bin/cuq ./cmd/cuq

# Installs Coq, z3 and rust-src where they are missing.
setup:
	@scripts/setup.sh

# The same, and the nvcc that the tests use.
setup-cuda:
	@scripts/setup.sh --cuda

# The example has a refuted kernel, so status 1 is the right answer.
demo: setup build
	bin/cuq verify examples/demo; test $$? -eq 1

# Of most folders in testdata/kernels it takes a quarter, and test-all takes them all.
test: setup-cuda
	go test -short -timeout 25m ./...

test-all: setup-cuda
	go test -timeout 60m ./...

# Ratios on this machine. It is no test, and nothing fails on a figure.
bench: setup build
	go run ./internal/bench bin/cuq

test-browser:
	@scripts/setup.sh --browser
	go test -tags browser -run Browser ./internal/report

# Builds examples/guarded, which needs crates.io and clippy.
test-guard:
	go test -tags network -run Example ./internal/driver/guard

# Holds the summaries of cudarc and cust to the libraries, which needs crates.io.
test-hosts: setup
	go test -tags network -run 'Libraries$$' ./internal/trusted/host ./cmd/cuq

test-coq: setup build
	scripts/test-coq.sh bin/cuq $(SUITE) $(or $(TREE),$(HOME)/.cache/cuq-$(SUITE))

# The random tests at length. SEED chooses other programs.
SEED := 1
soak: setup
	go test ./internal/soundness -v -timeout 0 -seed $(SEED) -programs 5000 -replays 1 -kernels 500 -mutants 500

# Parses the MIR of every function of core.
test-core: setup
	go test -tags core -v -timeout 0 -run Core ./mir

FUZZTIME := 60s
fuzz:
	grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' . | sed 's|/[^/]*:func||' | while read package name; do \
		go test $$package -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x || exit 1; done

lint: $(filter bin/%,$(GOLANGCI_LINT)) bin/actionlint-$(ACTIONLINT_VERSION)
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt -w on:" $$unformatted; exit 1; }
	go vet ./...
	@# golangci-lint's copy of this check sees only the switches in the package that declares the type.
	go tool go-check-sumtype -default-signifies-exhaustive=false ./...
	$(GOLANGCI_LINT) run --build-tags browser,core,network
	scripts/lint-action.sh "$(CURDIR)/bin/actionlint-$(ACTIONLINT_VERSION)"

# VERSION and PLATFORMS, such as "linux/amd64 darwin/arm64", may be set.
dist:
	scripts/dist.sh dist

bin/actionlint-$(ACTIONLINT_VERSION):
	scripts/install-linter.sh actionlint $(ACTIONLINT_VERSION) github.com/rhysd/actionlint/cmd/actionlint

bin/golangci-lint-$(GOLANGCI_LINT_VERSION):
	scripts/install-linter.sh golangci-lint $(GOLANGCI_LINT_VERSION) github.com/golangci/golangci-lint/v2/cmd/golangci-lint

clean:
	rm -rf bin dist

# The Coq library on its own, and its coqdoc pages, which start at theories/html/toc.html.
.PHONY: theories theories-html
theories theories-html:
	cd theories && $(if $(shell command -v coq_makefile),coq_makefile,rocq makefile) -f _CoqProject */*.v Proofs/*/*.v -o CoqMakefile
	$(MAKE) -C theories -f CoqMakefile $(if $(findstring html,$@),html,all)
