package ecosystem

import (
	"cmp"
	"encoding/json"
	"path/filepath"

	"github.com/tidwall/jsonc"
)

type deno struct{ plain }

func (deno) Manifest() string { return "deno.json" }

func (d deno) manifests() []string { return []string{d.Manifest(), "deno.jsonc"} }

func (d deno) Tasks(dir, _ string) ([]Task, error) {
	source, err := readText(filepath.Join(dir, firstOf(dir, d.manifests()...)))
	if err != nil {
		return nil, err
	}
	var manifest struct{ Tasks json.RawMessage }
	// Deno takes comments under either name, and an empty file.
	if err := json.Unmarshal(jsonc.ToJSON([]byte(cmp.Or(source, "{}"))), &manifest); err != nil {
		return nil, err
	}
	var byName map[string]json.RawMessage
	_ = json.Unmarshal(manifest.Tasks, &byName) // the tool itself will say what is wrong
	var tasks []Task
	for _, name := range keysInOrder(manifest.Tasks) {
		var written struct{ Command, Description string }
		if json.Unmarshal(byName[name], &written.Command) != nil && json.Unmarshal(byName[name], &written) != nil {
			continue
		}
		task, _ := d.Call(dir, "deno", name)
		task.Desc, task.Globbed = cmp.Or(written.Description, written.Command), true
		tasks = append(tasks, task)
	}
	return tasks, nil
}

func (deno) Call(_, prefix, name string) (Task, bool) {
	return ViaTool("deno", "task", name, "", ""), prefix == "deno"
}
