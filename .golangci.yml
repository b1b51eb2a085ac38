version: "2"

run:
  build-tags: [measured, releases, sweep, vm, browser, install]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - lll
    - makezero
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
    - depguard
    - forbidigo
  settings:
    gocognit:
      min-complexity: 30
    lll:
      line-length: 120
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^(t|b|f|tb)\.Skip(f|Now)?$
          msg: a test that cannot run must fail
    depguard:
      rules:
        imports-point-one-way:
          files: ["**/internal/**"]
          deny:
            - pkg: go.starlark.net
              desc: Starlark stays in interp and builtins
            - pkg: probesh/builtins
              desc: internal packages lie below the builtins
            - pkg: probesh/interp
              desc: internal packages lie below the interpreter
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [probesh]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
