version: "2"
run:
  build-tags: [release]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nolintlint, unconvert, usestdlibvars]
  settings:
    errcheck:
      # Closing something that was only read has nothing to report.
      exclude-functions: [os.RemoveAll]
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\((ctx|t\.Context\(\))?\)'
formatters:
  enable: [gofmt]
