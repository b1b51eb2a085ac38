# `make help` lists the targets, and docs/testing.md explains them.

export CGO_ENABLED := 0

CACHE := $(CURDIR)/.cache

LINT_VERSION := 2.12.2
LINT := $(CACHE)/golangci-lint-$(LINT_VERSION)/bin/golangci-lint
TYPESCRIPT_VERSION := 7.1.2
BIOME_VERSION := 2.6.11
JS_TOOLS := $(CACHE)/typescript-$(TYPESCRIPT_VERSION)-biome-$(BIOME_VERSION)/node_modules/.bin
NFPM_VERSION := 2.45.2
NFPM := $(CACHE)/nfpm-$(NFPM_VERSION)/bin/nfpm

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: build help test lint lint-page guests test-guests test-kernels
.PHONY: test-why test-go test-firefox test-browser test-install test-sweep bench dist clean

build: ## build a static ./probesh, and beside it what --host sends to each architecture
	go build -o probesh ./cmd/probesh
	GOOS=linux GOARCH=amd64 go build -ldflags '-s -w' -o probesh-linux-amd64 ./cmd/probesh
	GOOS=linux GOARCH=arm64 go build -ldflags '-s -w' -o probesh-linux-arm64 ./cmd/probesh

help: ## list the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "%-18s %s\n", $$1, $$2 }'

test: ## run the tests, on this machine's kernel
	@tools/require test
	tools/go-test ./...

lint: $(LINT) lint-page ## run golangci-lint and go vet, and check the page's script
	$(LINT) run
	go vet -tags measured,releases,sweep,vm,browser,install ./...

lint-page: $(JS_TOOLS)/tsc ## type-check and lint the script of the HTML page
	$(JS_TOOLS)/tsc --project internal/trace/page
	cd internal/trace/page && $(JS_TOOLS)/biome check --error-on-warnings

guests: ## download the kernels that test-guests boots
	@tools/fetch-guest arm64 $(CACHE)/guest-arm64 6.1 6.12 newest
	@tools/fetch-guest amd64 $(CACHE)/guest-amd64 newest

test-guests: guests ## run probesh under QEMU: on Debian's newest kernel, its oldest, and a phone
	@tools/require guests
	tools/go-test -tags vm -timeout=15m -run 'TestCI|TestPhone' ./e2e/vm

KERNELS ?= 6.1 6.12 6.18 7.2 newest
ARCHES ?= arm64 amd64

test-kernels: ## run every guest script on every kernel; KERNELS, ARCHES and SCRIPTS pick some
	@tools/require guests
	@for arch in $(ARCHES); do tools/fetch-guest $$arch $(CACHE)/guest-$$arch $(KERNELS) || exit; done
	for arch in $(ARCHES); do KERNELS='$(KERNELS)' SCRIPTS='$(SCRIPTS)' \
		tools/go-test -tags vm -timeout=60m -run TestKernels/$$arch ./e2e/vm || exit; done

GO_RELEASES ?= 1.21.13 1.22.12 1.23.12 1.24.0 1.25.0 1.26.0 1.27.0

test-go: ## follow the goroutines of each Go release, and compare times with runtime/trace; GO_RELEASES picks some
	GO_RELEASES='$(GO_RELEASES)' TALLY_SHOW=1 tools/go-test -tags releases -timeout=30m -run TestReleases ./e2e/golang

test-why: ## check the causes that why names, and their sizes, against programs that measure themselves
	@tools/require test
	tools/go-test -tags measured -parallel=1 -run TestMeasured ./e2e

test-browser: ## trace a real Epiphany, as an unprivileged user
	@tools/require browser
	TALLY_SHOW=1 tools/go-test -tags browser ./e2e/browser

test-firefox: ## run the tests of the HTML page in Firefox, whose theme a test cannot change
	@tools/require test
	@tools/require firefox
	PAGE_BROWSER=firefox tools/go-test -skip TestTheThemeIsFollowed ./internal/trace/page

test-install: dist ## check the .deb, and go install from a fresh clone
	@tools/require install
	tools/go-test -tags install ./e2e/install

SWEEP_FILES ?= $(wildcard /usr/lib/*/libstdc++.so.6 /usr/lib/*/libm.so.6 /usr/aarch64-linux-gnu/lib/libstdc++.so.6)

test-sweep: ## compare the decoder and the unwind rules with binutils; SWEEP_FILES picks the files
	@tools/require test
	go test -tags sweep -run Sweep ./internal/binary/code ./internal/binary/cfi -args $(SWEEP_FILES)

bench: build ## compare with bpftrace, perf and gdb; ROWS="startup hit" picks some
	@tools/require bench
	go build -o $(CACHE)/bench ./bench
	$(SUDO) $(CACHE)/bench ./probesh $(ROWS)

dist: $(NFPM) ## build binaries, packages, the man page and completions into dist/
	packaging/dist $(NFPM)

clean: ## remove what was built or downloaded
	rm -rf probesh probesh-linux-* dist $(CACHE)

$(LINT):
	@tools/fetch-linter $(LINT_VERSION) $(@:/bin/golangci-lint=)

$(JS_TOOLS)/tsc:
	@tools/require lint
	npm install --prefix $(JS_TOOLS:/node_modules/.bin=) --no-package-lock --ignore-scripts --no-audit --no-fund \
		typescript@$(TYPESCRIPT_VERSION) @biomejs/biome@$(BIOME_VERSION)

$(NFPM):
	GOBIN=$(@D) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v$(NFPM_VERSION)
