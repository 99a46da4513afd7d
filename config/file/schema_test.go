package file_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"devtask/config"
	"devtask/config/configtest"
	"devtask/config/file"
)

// The parser lists the keys of a mapping when it meets an unknown one.
func TestTheSchemaHasTheParsersKeys(t *testing.T) {
	type object struct{ Properties map[string]json.RawMessage }
	var parsed struct {
		object
		Defs map[string]object `json:"$defs"`
	}
	require.NoError(t, json.Unmarshal([]byte(file.Schema()), &parsed))
	parsed.Defs["top"] = parsed.object
	places := map[string]string{
		"top":        "%s",
		"task":       "tasks: {t: %s}",
		"stage":      "tasks: {t: [%s]}",
		"ready":      "tasks: {t: [{ready: %s}]}",
		"jail":       "jail: %s",
		"runner":     "runners: {r: %s}",
		"kubernetes": "runners: {r: {kubernetes: %s}}",
		"memo":       "tasks: {t: {memo: %s}}",
		"param":      "tasks: {t: {params: {p: %s}}}",
		"dependency": "tasks: {t: {deps: [%s]}}",
		"input":      "tasks: {t: {inputs: [%s]}}",
		"workspace":  "workspace: %s",
		"setup":      "workspace: {setup: [%s]}",
		"verify":     "verify: %s",
		"rule":       "verify: {rules: [%s]}",
		"fallback":   "verify: {fallback: %s}",
		"check":      "verify: {fallback: {test: %s}}",
	}
	for name, definition := range parsed.Defs {
		if definition.Properties == nil {
			continue
		}
		require.Contains(t, places, name)
		_, err := configtest.LoadYAML(t, fmt.Sprintf(places[name], "{qqqqqqqqq: 1}"))
		keys := slices.Sorted(maps.Keys(definition.Properties))
		require.ErrorContains(t, err, "The keys here are "+strings.Join(keys, ", ")+".", name)
	}
}

func TestTheSchemaAndTheParserAgree(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(file.Schema()))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", document))
	compiled, err := compiler.Compile("schema.json")
	require.NoError(t, err)

	samples := map[string]bool{
		"tasks: {a: x, b: [x, {run: y, timeout: none}], " +
			"c: {run: x, memo: yes, jail: {allow: /x}, env: {A: 1}}}": true,

		"timeout: 1h30m\ngrace: 0.5\njobs: 2\nfresh: On\nx-mine: {any: thing}":                               true,
		"tasks: {a: {run: x, stages: y}}":                                                                    false,
		"tasks: {a: {run: x, params: {1st: y}}}":                                                             false,
		"tasks: {a: {deps: [b, {task: b, params: {p: 2}}]}, b: {run: x, params: {p: 1, q: {choices: [x]}}}}": true,
		"tasks: {a: [{run: x, task: y}]}":                                                                    false,
		"sync: sometimes":                                                                                    false,
		"runners: {r: {ssh: [-p, 22, box], jobs: 2}, s: {slurm: }}":                                          true,
		"runners: {r: {ssh: box, container: image}}":                                                         false,
		"runners: {r: {jobs: 2}}":                                                                            false,
		"runners: {r: {kubernetes: {namespace: ci}}}":                                                        false,
		"jobs: 0":                      false,
		"fresh: maybe":                 false,
		"timeout: soon":                false,
		"tasks: {a: ''}":               false,
		"tasks: {a: []}":               false,
		"verify: {rules: [{test: x}]}": false,
		"env: {A: [1]}":                false,
	}
	// Every config that the project shows must be right too.
	own, err := os.ReadFile("../../" + config.FileName)
	require.NoError(t, err)
	samples[string(own)] = true
	samples[file.Starter("../..", "../..")], samples[file.Starter(t.TempDir(), "")] = true, true
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md") {
		content, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(content), -1) {
			samples[block[1]] = true
		}
	}
	for sample, valid := range samples {
		var value map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(sample), &value), sample)
		_, parseErr := configtest.LoadYAML(t, sample)
		schemaErr := compiled.Validate(value)
		require.Equal(t, [2]bool{valid, valid}, [2]bool{parseErr == nil, schemaErr == nil},
			"%s\nparser: %v\nschema: %v", sample, parseErr, schemaErr)
	}
}
