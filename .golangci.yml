version: "2"
linters:
  default: standard
  enable: [errorlint, lll, misspell, revive, unconvert, unparam, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    lll:
      line-length: 140
      tab-width: 1
    misspell:
      ignore-rules: [cancelled, neighbour, neighbours, licence]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
  build-tags: [invariants]
