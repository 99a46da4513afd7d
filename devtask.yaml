tasks:
  demo:
    desc: Run three stages at once, then save a report on a branch
    from: HEAD
    jobs: 3
    stages:
      - name: count
        run: |
          if [ -t 1 ]; then cyan='\033[36m' plain='\033[0m'; else cyan= plain=; fi
          for dir in config internal preserve sync task ui worktree; do
            printf "$cyan%-9s$plain %5d lines\n" "$dir" "$(git ls-files "$dir/*.go" | xargs cat | wc -l)"
            sleep 0.4
          done
      - name: format
        needs: []
        run: |
          if [ -t 1 ]; then green='\033[32m' plain='\033[0m'; else green= plain=; fi
          files=$(git ls-files '*.go') done=0
          for file in $files; do
            test -z "$(gofmt -l "$file")"
            done=$((done + 1))
            if [ -t 1 ]; then printf "$green%3d$plain files are formatted\r" "$done"; fi
          done
          printf "$green%3d$plain files are formatted\n" "$done"
      - name: commits
        needs: []
        run: |
          if [ -t 1 ]; then colour=always; else colour=never; fi
          git log -8 --color=$colour --format='%C(yellow)%h%Creset %s' |
            while read -r line; do echo "$line"; sleep 0.3; done
      - name: report
        needs: [count, format, commits]
        run: git ls-files '*.go' | xargs wc -l | sort -rn | tee lines.txt | sed -n 1,5p

  test:
    desc: Run the tests on your work
    kind: test
    run: go test "$@" ./...

  lint:
    desc: Run the linters on your work
    run: [go vet ./..., golangci-lint run]

  fmt:
    desc: Format the code
    from: work
    run: gofmt -w .

  docs:
    desc: Write the man page anew
    from: work
    scope: [docs/devtask.1]
    run: go run ./tools/manpage > docs/devtask.1

verify:
  fallback:
    compile: go vet ./...
    test: go test ./...
    startup: go run . version
