version: "2"

run:
  build-tags: [all]
  allow-parallel-runners: true

# Linters that ask for newer Go (min, range over an int, errors.As) stay off: Yaegi cannot run it.
linters:
  default: standard
  enable:
    - bodyclose
    - durationcheck
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    paths: [^vendor/]
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
  exclusions:
    paths: [^vendor/]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
