version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, durationcheck, errorlint, nilerr, rowserrcheck, unconvert]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
