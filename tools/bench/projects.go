package main

// project is a small generated code base. Its task prints the number that one of its sources holds, in angle
// brackets, so the output of a run shows which code was built.
type project struct {
	name    string
	tools   []string
	fill    string // makes the tracked files, but for source
	install string // makes the ignored files that the task needs
	source  string
	format  string   // the content of source, with a place for the number
	task    []string // devtask's arguments
	inPlace []string
}

const cSources = `
	mkdir src
	for m in $(seq 30); do
		echo "int m${m}_f1(int);" >> src/app.h
		{ echo '#include <stdlib.h>'; echo '#include "app.h"'
		for f in $(seq 20); do echo "int m${m}_f$f(int n) { return abs(n * $f - $m); }"; done; } > src/m$m.c
	done
	cat > src/main.c <<'END'
#include <stdio.h>
#include "app.h"
int value(void);
int main(void) { printf("<%d>\n", value()); return m1_f1(1); }
END`

func makeProject() project {
	return project{
		name:  "make",
		tools: []string{"make", "cc"},
		fill: cSources + `
			printf '*.o\n/app\n' > .gitignore
			cat > Makefile <<'END'
CFLAGS = -O2
OBJECTS = $(patsubst %.c,%.o,$(wildcard src/*.c))
.PHONY: test
test: app
	./app
app: $(OBJECTS)
	$(CC) -o $@ $^
$(OBJECTS): src/app.h
END`,
		source:  "src/value.c",
		format:  "int value(void) { return %d; }",
		task:    []string{"test"},
		inPlace: []string{"make", "test"},
	}
}

func cmakeProject() project {
	return project{
		name:  "CMake",
		tools: []string{"cmake", "make", "cc"},
		fill: cSources + `
			echo /build > .gitignore
			cat > CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.13)
project(app C)
add_library(core $(echo src/m[0-9]*.c) src/value.c)
add_executable(app src/main.c)
target_link_libraries(app core)
add_custom_target(show ALL COMMAND app)
END`,
		install: "cmake -S . -B build",
		source:  "src/value.c",
		format:  "int value(void) { return %d; }",
		task:    []string{"build"},
		inPlace: []string{"cmake", "--build", "build"},
	}
}

func cargoProject() project {
	return project{
		name:  "Cargo",
		tools: []string{"cargo"},
		fill: `
			mkdir src; echo /target > .gitignore
			printf '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n' > Cargo.toml
			cat > src/lib.rs <<'END'
pub mod value;
#[test]
fn show() {
    use std::io::Write;
    writeln!(std::io::stdout(), "<{}>", value::VALUE).unwrap(); // println! would be captured
}
END
			for m in $(seq 20); do
				echo "pub mod m$m;" >> src/lib.rs
				for f in $(seq 10); do
					echo "pub fn f$f(n: i32) -> String { (n * $f).to_string() }"
					echo "#[test] fn t$f() { assert_eq!(f$f(1), \"$f\"); }"
				done > src/m$m.rs
			done
			cargo generate-lockfile --offline`,
		source:  "src/value.rs",
		format:  "pub const VALUE: i32 = %d;",
		task:    []string{"test"},
		inPlace: []string{"cargo", "test"},
	}
}

func typeScriptProject() project {
	return project{
		name:  "`tsc -b`",
		tools: []string{"tsc", "node", "npm"},
		fill: `
			printf 'node_modules\nlib\n*.tsbuildinfo\n' > .gitignore
			echo '{"private": true, "scripts": {"build": "tsc -b app && cat core/lib/value.js"}}' > package.json
			for p in core app; do
				mkdir -p $p/src
				for m in $(seq 15); do
					for f in $(seq 10); do echo "export const f$f = (n: number): string => String(n * $f);"
					done > $p/src/m$m.ts
				done
			done
			options='"include": ["src"], "compilerOptions": {"composite": true, "strict": true, "skipLibCheck": true,
				"lib": ["es2020"], "types": [], "rootDir": "src", "outDir": "lib"}'
			echo "{$options}" > core/tsconfig.json
			echo "{$options, \"references\": [{\"path\": \"../core\"}]}" > app/tsconfig.json
			echo 'export { value } from "../../core/src/value";' > app/src/index.ts`,
		install: `
			mkdir -p node_modules/.bin
			typescript=$(dirname "$(realpath "$(command -v tsc)")")/..
			cp -R "$typescript" node_modules/typescript
			if [ -d "$typescript/../@typescript" ]; then cp -R "$typescript/../@typescript" node_modules; fi
			ln -s ../typescript/bin/tsc node_modules/.bin/tsc`,
		source:  "core/src/value.ts",
		format:  `export const value: string = "<%d>";`,
		task:    []string{"build"},
		inPlace: []string{"npm", "run", "build"},
	}
}

func pythonProject() project {
	return project{
		name:  "pytest",
		tools: []string{"pytest"},
		fill: `
			mkdir -p src/app tests; touch src/app/__init__.py; printf '__pycache__\n.pytest_cache\n' > .gitignore
			cat > pyproject.toml <<'END'
[project]
name = "app"
version = "0.1.0"
[tool.pytest.ini_options]
pythonpath = ["src"]
addopts = "-s"
END
			printf 'from app.value import VALUE\ndef test_show(): print(f"<{VALUE}>")\n' > tests/test_value.py
			for m in $(seq 20); do
				echo "from app import m$m" > tests/test_m$m.py
				for f in $(seq 10); do
					echo "def f$f(n): return n * $f" >> src/app/m$m.py
					echo "def test_f$f(): assert m$m.f$f(1) == $f" >> tests/test_m$m.py
				done
			done`,
		source:  "src/app/value.py",
		format:  "VALUE = %d",
		task:    []string{"test"},
		inPlace: []string{"pytest"},
	}
}

func goProject() project {
	return project{
		name:  "Go",
		tools: []string{"go"},
		fill: `
			printf 'module app\ngo 1.21\n' > go.mod
			for m in $(seq 8); do
				mkdir m$m; echo "package m$m" > m$m/m.go
				printf 'package m%d\nimport "testing"\n' $m > m$m/m_test.go
				for f in $(seq 20); do
					echo "func F$f(n int) int { return n * $f }" >> m$m/m.go
					echo "func TestF$f(t *testing.T) { if F$f(1) != $f { t.Fail() } }" >> m$m/m_test.go
				done
			done
			echo 'func TestShow(t *testing.T) { t.Logf("<%d>", Value) }' >> m1/m_test.go`,
		source:  "m1/value.go",
		format:  "package m1\nconst Value = %d",
		task:    []string{"test", "--", "-v"},
		inPlace: []string{"go", "test", "./...", "-v"},
	}
}
