package discover

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestComputedTargetsAreListed(t *testing.T) {
	t.Setenv("FROM_ENV", "inherited")
	others := map[string]string{
		"mk/a.mk": "HERE := $(dir $(lastword $(MAKEFILE_LIST)))\ninclude $(HERE)b.mk\na:\n",
		"mk/b.mk": "b:\n", "mk/each.mk": "$(NAME)-each:\n", "cmd/one/main.go": "", "cmd/two/main.go": "", "x.d": "d:\n",
	}
	for _, c := range []struct{ name, source, want string }{
		{"CURDIR", "include $(CURDIR)/mk/a.mk", "b a"},
		{"its own folder", "D := $(shell dirname $(realpath $(firstword $(MAKEFILE_LIST))))\nsinclude $D/mk/b.mk", "b"},
		{"wildcard include", "-include $(wildcard mk/[b].mk) absent.mk $(O:.o=.d)x.d", "b"},
		{"one file twice", "NAME = x\ninclude mk/each.mk\nNAME = y\ninclude mk/each.mk", "x-each y-each"},
		{"flavours", "A = $B\nC := $B\nB = late\nB ?= no\nB += more\n$A x$C:", "late more x"},
		{"override", "override A = kept\nA = lost\n$A:", "kept"},
		{"environment", "FROM_ENV ?= own\n$(FROM_ENV):", "inherited"},
		{"substitution", "S = a.c b.c\n$(S:.c=-x) ${S:%.c=y-%}:", "a-x b-x y-a y-b"},
		{"static pattern", "T = $(addprefix run-,$(notdir $(wildcard cmd/*)))\n$T: run-%: cmd/%", "run-one run-two"},
		{"lists", "L = c a b a\n$(word 2,$L)1 $(filter-out a,$(sort $L)) n$(words $L) $(join x y,1 2):",
			"a1 b c n4 x1 y2"},
		{"text", "$(subst /,-,$(basename a/b.c)) $(if $(findstring x,y),no,yes) $(or ,$(and 1,z)):", "a-b yes z"},
		{"template", "define T\n$1-$2: ## x\n\techo $$@: y\nendef\n$(foreach v,a b,$(eval $(call T,$v,z)))", "a-z b-z"},
		{"recursion", "R = $(if $1,$(call R,$(wordlist 2,9,$1))$(firstword $1))\n$(call R,a b c):", "cba"},
		{"escapes", "test\\:unit a\\#b:\nc d &: e", "test:unit a#b c d"},
		{"recipe prefix", ".RECIPEPREFIX = >\na:\n> echo b: c", "a"},
		{"conditionals", "A = 1\nifeq ($A,2)\nno:\nelse ifneq '$A' \"\"\nyes:\nelse\nnor:\nendif", "yes"},
		{"indented assignment", "A = 1\nifdef A\n\tT = x\nelse\n\tT = y\nendif\n$T:", "x"},
		{"a command", "$(shell echo a) b-$(shell echo c) d:\nE != echo e\n$E:", "d"},
		{"in doubt", "ifeq ($(shell x),y)\nE = -exe\none:\nelse\ntwo:\nendif\napp$E:\nifdef E\nsix:\nendif",
			"one two app six"},
		{"a generated include", "include config.mk\nifdef FROM_CONFIG\nmaybe:\nendif", "maybe"},
		{"doubling", "A = xxxxxxxx\n" + strings.Repeat("A := $A$A\n", 60) + "$A:\nok:", "ok"},
		{"endless calls", "F = $(call F)$(call F)\nG = $G\n$G $(call F):\nok:", "ok"},
		{"many of .PHONY", strings.Repeat(".PHONY ", 50_000) + ":" + strings.Repeat(" a", 50_000) + "\nok:", "ok"},
	} {
		t.Run(c.name, func(t *testing.T) {
			others["Makefile"] = c.source
			got, warnings := found(t, others, func(task Task) string { return task.Name })
			require.Empty(t, warnings)
			require.Equal(t, c.want, strings.Join(got, " "))
		})
	}
}
