package deps

import (
	"path/filepath"
	"slices"
	"strings"

	"devtask/internal/text"
)

// GoCommandFor fits a found task of Go to its arguments: a package among them replaces ./...
// Below is the folder of the module in which they were typed, from its top.
func GoCommandFor(command, below string, args []string) string {
	start, coversAll := strings.CutSuffix(command, ` "$@" ./...`)
	if !coversAll {
		return command
	}
	packages, isClosed := goPackagesIn(args, start == "go test")
	switch {
	case len(packages) == 0 && isClosed:
		return start + ` ./... "$@"` // at the end it would be lost, and one package would pass for all
	case len(packages) == 0:
		return command
	case filepath.IsLocal(below) && below != "." && slices.ContainsFunc(packages, isRelativePackage):
		return "cd " + text.SingleQuote("./"+below) + " && " + start + ` "$@"`
	default:
		return start + ` "$@"`
	}
}

// goPackagesIn reads arguments as the go command does. isClosed is set if they leave
// no room for a package after them.
func goPackagesIn(args []string, isTest bool) (packages []string, isClosed bool) {
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			packages = append(packages, args[i])
			continue
		}
		flag, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if isTest {
			flag = strings.TrimPrefix(flag, "test.")
		}
		switch {
		case goFlagTakesValue(flag) && !hasValue:
			i++
			if i == len(args) {
				return packages, isTest
			}
		case isTest && !goFlagTakesValue(flag) && !isGoTestSwitch(flag):
			return packages, true // -args, or a flag of the test's own: the rest is for the test
		}
	}
	return packages, false
}

func goFlagTakesValue(flag string) bool {
	switch flag {
	case "C", "p", "o", "asmflags", "buildmode", "compiler", "covermode", "coverpkg", "gccgoflags", "gcflags",
		"installsuffix", "ldflags", "mod", "modfile", "overlay", "pgo", "pkgdir", "tags", "toolexec",
		"bench", "benchtime", "blockprofile", "blockprofilerate", "count", "coverprofile", "cpu", "cpuprofile", "exec",
		"fuzz", "fuzzminimizetime", "fuzztime", "list", "memprofile", "memprofilerate", "mutexprofile",
		"mutexprofilefraction", "outputdir", "parallel", "run", "shuffle", "skip", "timeout", "trace", "vet",
		"debug-actiongraph", "debug-runtime-trace", "debug-trace",
		"vettool", "printf.funcs", "printfuncs", "unusedresult.funcs", "unusedresult.stringmethods":
		return true
	default:
		return false
	}
}

func isGoTestSwitch(flag string) bool {
	switch flag {
	case "a", "n", "v", "x", "c", "race", "msan", "asan", "cover", "work", "buildvcs", "json", "linkshared",
		"modcacherw", "trimpath", "artifacts", "benchmem", "failfast", "fullpath", "short":
		return true
	default:
		return false
	}
}

func isRelativePackage(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".go") && !filepath.IsAbs(name)
}
