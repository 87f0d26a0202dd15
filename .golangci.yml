version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling
    rules:
      # avo is meant to be imported so, to read as assembly.
      - source: '\. "github.com/mmcloughlin/avo/'
        linters: [revive, staticcheck]
formatters:
  enable:
    - gofmt
