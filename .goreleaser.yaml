version: 2
project_name: devtask

# goreleaser wants dist/ empty after these hooks, so they write to a folder of their own.
before:
  hooks:
    - mkdir -p dist-files
    - sh -ec 'for shell in bash zsh fish; do go run . completion $shell > dist-files/devtask.$shell; done'
    - sh -ec 'gzip -9n < docs/devtask.1 > dist-files/devtask.1.gz'

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]

archives:
  - name_template: "devtask_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, README.md, CHANGELOG.md, docs/*]

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: '{{ envOrDefault "PACKAGE_MAINTAINER" "The devtask authors" }}'
    license: MIT
    section: devel
    priority: optional
    description: |-
      task runner that lets you keep editing
      Each task runs in a git worktree of its own, and whatever it changes is saved
      as a branch or a patch. Your files, index, branches and stash stay as they are.
    # Without a mode, a file would get the one that it has in the releaser's clone.
    contents:
      - src: dist-files/devtask.bash
        dst: /usr/share/bash-completion/completions/devtask
        file_info: &readable {mode: 0644}
      - {src: dist-files/devtask.fish, dst: /usr/share/fish/vendor_completions.d/devtask.fish, file_info: *readable}
      - {src: dist-files/devtask.1.gz, dst: /usr/share/man/man1/devtask.1.gz, file_info: *readable}
      # The manual keeps its layout, so that its links work.
      - {src: README.md, dst: /usr/share/doc/devtask/README.md, file_info: *readable}
      - {src: CHANGELOG.md, dst: /usr/share/doc/devtask/CHANGELOG.md, file_info: *readable}
      - {src: docs/*.md, dst: /usr/share/doc/devtask/docs/, file_info: *readable}
      - {src: docs/*.svg, dst: /usr/share/doc/devtask/docs/, file_info: *readable}

      - packager: deb
        src: dist-files/devtask.zsh
        dst: /usr/share/zsh/vendor-completions/_devtask
        file_info: *readable
      - {packager: deb, src: LICENSE, dst: /usr/share/doc/devtask/copyright, file_info: *readable}

      - {packager: rpm, src: dist-files/devtask.zsh, dst: /usr/share/zsh/site-functions/_devtask, file_info: *readable}
      - {packager: rpm, type: license, src: LICENSE, dst: /usr/share/licenses/devtask/LICENSE, file_info: *readable}
      # rpm removes only the directories that a package lists.
      - {packager: rpm, type: dir, dst: /usr/share/doc/devtask, file_info: &searchable {mode: 0755}}
      - {packager: rpm, type: dir, dst: /usr/share/doc/devtask/docs, file_info: *searchable}
      - {packager: rpm, type: dir, dst: /usr/share/licenses/devtask, file_info: *searchable}
    deb:
      lintian_overrides: [statically-linked-binary]
    overrides:
      deb:
        dependencies: ["git (>= 1:2.39)"]
      rpm:
        dependencies: ["git >= 2.39", bash]

changelog:
  disable: true
