package discover

import (
	"cmp"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"devtask/internal/disk"
	"devtask/internal/text"
)

func taskfileNames() []string {
	return []string{
		"Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml",
		"Taskfile.dist.yml", "taskfile.dist.yml", "Taskfile.dist.yaml", "taskfile.dist.yaml",
	}
}

func readTaskfile(path, _ string) ([]Task, error) {
	budget := maxIncludes
	return scanTaskfile(path, "", &budget)
}

func scanTaskfile(path, namespace string, budget *int) ([]Task, error) {
	if *budget--; *budget < 0 {
		return nil, nil
	}
	source, err := readText(path)
	if err != nil {
		return nil, err
	}
	var file struct{ Tasks, Includes yaml.Node }
	if err := yaml.Unmarshal([]byte(source), &file); err != nil {
		return nil, err
	}
	var tasks []Task
	for pair := range pairs(file.Tasks) {
		var task struct {
			Desc, Summary string
			Internal      bool
		}
		_ = pair[1].Decode(&task) // a task may be a bare command, or a list of them
		if name := pair[0].Value; !task.Internal && !strings.Contains(name, "*") {
			tasks = append(tasks, viaTool("task", "", namespace+name, "--", cmp.Or(task.Desc, text.FirstLine(task.Summary))))
		}
	}
	for pair := range pairs(file.Includes) {
		var include struct {
			Taskfile          string
			Internal, Flatten bool
		}
		_ = pair[1].Decode(&include) // or a bare path
		included := filepath.Join(filepath.Dir(path), cmp.Or(include.Taskfile, pair[1].Value))
		if disk.IsDir(included) {
			included = firstIn(included, taskfileNames())
		}
		inner := namespace
		if !include.Flatten {
			inner += pair[0].Value + ":"
		}
		if !include.Internal && included != path {
			nested, _ := scanTaskfile(included, inner, budget) // it may be optional, remote or templated
			tasks = append(tasks, nested...)
		}
	}
	return tasks, nil
}

func pairs(mapping yaml.Node) iter.Seq[[]*yaml.Node] {
	if mapping.Kind != yaml.MappingNode {
		mapping.Content = nil
	}
	return slices.Chunk(mapping.Content, 2)
}
