package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// The project has each kind of file that make tells apart by time: sources, a generated
// file that is committed, an ignored input, ignored objects and an ignored program.
const parityMakefile = `.PHONY: test clean
test: build/app
	@if test -n "$$HOLD"; then hold; fi
	! grep bad build/app
build/app: one.log two.log table.txt
	mkdir -p build; cat $^ > $@
%.log: %.c .env
	cat $^ > $@
table.txt: schema.in
	cp $< $@
clean:
	rm -rf build one.log two.log
`

func userStep(t *rapid.T) string {
	file := rapid.SampledFrom([]string{"one.c", "two.c", "schema.in", ".env"}).Draw(t, "file")
	word := rapid.SampledFrom([]string{"good", "fine", "good", "bad"}).Draw(t, "word")
	edit := fmt.Sprintf("echo %s > %s", word, file)
	return tick + rapid.SampledFrom([]string{
		edit, edit, edit, "echo good | tee one.c two.c schema.in > .env", "touch " + file,
		"make -s || true", "make -s one.log", "make -s clean", "git add -A",
		"git add -A; git commit -qm step --allow-empty", "git stash -q", "git checkout -q HEAD -- schema.in",
	}).Draw(t, "step") + "\n" + tick
}

func TestPropertyTheVerdictIsThatOfMakeInPlace(t *testing.T) {
	t.Parallel()
	needs(t, "make")
	slow(t)
	rapid.Check(t, func(t *rapid.T) {
		w := makeWorld(t, "", "")
		w.write("Makefile", parityMakefile)
		w.sh("echo good | tee one.c two.c schema.in table.txt > .env; git add -A; git commit -qm project")
		for range rapid.IntRange(2, 6).Draw(t, "rounds") {
			for range rapid.IntRange(0, 3).Draw(t, "steps") {
				w.sh(userStep(t))
			}
			if rapid.IntRange(0, 7).Draw(t, "clean") == 0 {
				w.devtask(0, "clean")
				w.sh("make -s clean")
			}
			// The oracle is make, in a copy that has the checkout's times.
			want := w.Sh(w.Dir, `rm -rf twin; cp -pR "my project" twin
				if make -s -C twin >/dev/null 2>&1; then echo pass; else echo fail; fi`)

			c := w.prepare("test", "--json")
			if rapid.Bool().Draw(t, "saves meanwhile") {
				c.cmd.Env = w.Env.With("HOLD=1")
				c.start().await("HOLDING").userDoes(userStep(t))
				w.release()
			} else {
				c.start()
			}
			c.end()
			require.Equal(t, want, string(c.untouched().record().Status), c.output())
		}
	})
}
