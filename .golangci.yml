version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - errorlint
    - exhaustive
    - nilerr
    - unconvert
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
  exclusions:
    presets:
      - std-error-handling # printing and closing

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
