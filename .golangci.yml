version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - forbidigo
    - gochecknoinits
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - predeclared
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # A file that was written has its Close checked where it is written.
        - (*os.File).Close
        - (*os.Root).Close
        - (io/fs.File).Close
        - os.RemoveAll
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^os\.(Chdir|Setenv|Unsetenv)$', msg: "runs share one process; pass the folder and the environment"}
        - {pattern: '^os\.RemoveAll$', msg: "trees are deleted through disk.Area alone"}
        - {pattern: '^exec\.Command(Context)?$', msg: "processes are started through proc.Runner alone"}
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - path: '_test\.go$|^internal/gittest/|^tools/|^internal/disk/remove\.go$'
        linters: [forbidigo]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [devtask]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
