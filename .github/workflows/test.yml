name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # some tests build the earlier releases
          persist-credentials: false

      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod

      # Both images already have gh, npm, Python, Perl, ssh and a C compiler.
      - name: Install the tools that the tests call (Linux)
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends cmake e2fsprogs fish git-lfs just less lsof meson \
            ninja-build openssh-server python3-venv strace xfsprogs zsh
          go install github.com/go-task/task/v3/cmd/task@v3.51.1

      # Apple's make 3.81 compares times in whole seconds, and a test edits and builds several times in one.
      # All other commands stay the system's, bash 3.2 among them, since users have those.
      - name: Install the tools that the tests call (macOS)
        if: runner.os == 'macOS'
        run: |
          brew install fish git-lfs go-task just make meson
          command -v cmake || brew install cmake
          echo "$(brew --prefix make)/libexec/gnubin" >> "$GITHUB_PATH"

      - run: go vet ./...

      - run: go test -timeout 40m ./...
        env:
          REQUIRE_TOOLS: "1" # a missing tool fails its test, and does not skip it
          TMPDIR: ${{ runner.temp }} # macOS's own is behind a symlink, and leaves a socket's name little room
