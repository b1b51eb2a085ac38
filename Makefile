# `make help` lists the targets, and docs/testing.md explains them.

export CGO_ENABLED := 0

CACHE := $(CURDIR)/.cache

LINT_VERSION := 2.12.2
LINT := $(CACHE)/golangci-lint-$(LINT_VERSION)/bin/golangci-lint

.PHONY: build help test lint lint-tool test-arm64 test-x86 clean

build: ## build a static ./probesh
	go build -o probesh ./cmd/probesh

help: ## list the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "%-14s %s\n", $$1, $$2 }'

test: ## run the tests, on this machine's kernel
	@tools/require test
	tools/go-test ./...

lint: lint-tool ## run the linters
	$(LINT) run

lint-tool: $(LINT)

test-arm64: .cache/guest-arm64/vmlinuz ## run probesh on an arm64 kernel, under QEMU
	@tools/require arm64
	tools/go-test -tags vm -run TestArm64 ./e2e/vm

test-x86: .cache/guest-amd64/vmlinuz ## run the same on Debian's x86-64 kernel
	@tools/require x86
	tools/go-test -tags vm -run TestX86 ./e2e/vm

clean: ## remove what was built or downloaded
	rm -rf probesh dist $(CACHE)

$(LINT):
	@tools/fetch-tool $(@:/bin/golangci-lint=) github.com/golangci/golangci-lint/v2/cmd/golangci-lint $(LINT_VERSION)

.cache/guest-%/vmlinuz:
	@tools/fetch-guest $* $(@D)
