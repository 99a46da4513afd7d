package ecosystem

import "path/filepath"

type golang struct{ plain }

func (golang) Manifest() string { return "go.mod" }

func (golang) Tasks(_, _ string) ([]Task, error) {
	return []Task{
		{Name: "build", Desc: "Compile every package", Tool: "go", Command: `go build "$@" ./...`, Kind: "compile"},
		{Name: "test", Desc: "Run the tests", Tool: "go", Command: `go test "$@" ./...`, Kind: "test"},
		{Name: "vet", Desc: "Report likely mistakes", Tool: "go", Command: `go vet "$@" ./...`},
		{Name: "fmt", Desc: "Format the code", Tool: "go", Command: `go fmt "$@" ./...`},
		{Name: "generate", Desc: "Run the code generators", Tool: "go", Command: `go generate "$@" ./...`},
		{Name: "tidy", Desc: "Tidy go.mod and go.sum", Tool: "go", Command: `go mod tidy "$@"`},
	}, nil
}

func (golang) Caches(_, cache string) []Cache {
	return []Cache{{Variable: "GOCACHE", Dir: filepath.Join(cache, "go-build")}}
}

func (golang) Starter(_, _ string) Starter {
	return Starter{Policy: `  rules:
    - paths: ["**/*.go"]
      test: | # the changed packages, and those that import them
        changed=$(for f in "$@"; do go list -e -find "./$(dirname "$f")" 2>/dev/null || true; done | sort -u)
        packages=$(go list -test -f '{{or .ForTest .ImportPath}} {{join .Deps " "}}' ./... |
          { grep -wF "$changed" || true; } | cut -d' ' -f1 | sed 's/\.test$//' | sort -u)
        go test ${packages:-./...}
  fallback:
    compile: go build ./...
    test: go test ./...
    startup: none
`}
}
