package deps

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"devtask/internal/disk"
	"devtask/internal/text"
)

// These bound what is read for the tasks of one directory. Parsing TOML takes the square of its keys.
const (
	maxMiseFiles = 5000
	maxMiseTOML  = 256 << 10
	maxMiseHead  = 8 << 10
)

// miseConfigs go from the weakest to the strongest. Each .toml file in a conf.d is one.
func miseConfigs() []string {
	return []string{
		".config/mise/conf.d", ".config/mise/config.toml", ".config/mise/mise.toml", ".config/mise.toml",
		".mise/conf.d", ".mise/config.toml", "mise/config.toml", ".rtx.toml", "mise.toml", ".mise.toml",
		".config/mise/config.local.toml", ".config/mise/mise.local.toml", ".config/mise.local.toml",
		".mise/config.local.toml", "mise/config.local.toml", ".rtx.local.toml", "mise.local.toml", ".mise.local.toml",
	}
}

func miseTaskDirs() []string {
	return []string{"mise-tasks", ".mise-tasks", ".mise/tasks", ".config/mise/tasks", "mise/tasks"}
}

func miseMarkers() []string {
	names := miseConfigs()
	slices.Reverse(names)
	return append(names, miseTaskDirs()...)
}

// miseReader collects the tasks of one directory. A later one replaces an earlier one of its name.
type miseReader struct {
	dir    string
	byName map[string]Task
	// files counts those that were looked at, and size the TOML that was parsed.
	files, size int
}

type miseConfig struct {
	Tasks      map[string]any
	TaskConfig struct{ Includes *[]string } `toml:"task_config"`
}

func miseTasks(dir, _ string) ([]Task, error) {
	r := miseReader{dir: dir, byName: map[string]Task{}}
	includes := miseTaskDirs()
	for _, file := range r.configs() {
		var config miseConfig
		if err := r.decode(file, &config); err != nil {
			return nil, err
		}
		for name, written := range config.Tasks {
			r.add(name, file, written)
		}
		if config.TaskConfig.Includes != nil {
			includes = *config.TaskConfig.Includes
		}
	}
	for _, include := range includes {
		if err := r.include(include); err != nil {
			return nil, err
		}
	}
	return slices.SortedFunc(maps.Values(r.byName), func(a, b Task) int { return strings.Compare(a.Name, b.Name) }), nil
}

func (r *miseReader) configs() (files []string) {
	for _, name := range miseConfigs() {
		if path.Base(name) == "conf.d" {
			files = append(files, matching(r.dir, name+"/*.toml")...)
		} else if file := filepath.Join(r.dir, name); disk.Exists(file) {
			files = append(files, file)
		}
	}
	return files
}

func (r *miseReader) countFile() error {
	r.files++
	if r.files > maxMiseFiles {
		return fmt.Errorf("it has more than %d files", maxMiseFiles)
	}
	return nil
}

func (r *miseReader) decode(file string, into any) error {
	data, err := disk.ReadRegular(file, maxMiseTOML)
	r.size += len(data)
	if r.size > maxMiseTOML || errors.Is(err, disk.ErrTooLarge) {
		return fmt.Errorf("its files come to more than %d KiB", maxMiseTOML>>10)
	}
	if err == nil {
		err = decodeTOML(text.Decode(data), into)
	}
	if err != nil {
		return fmt.Errorf("in %s, %w", r.shown(file), err)
	}
	return r.countFile()
}

func (r *miseReader) shown(file string) string {
	rel, _ := filepath.Rel(r.dir, file)
	return rel
}

// add takes a task as a command, a list of commands or a table.
func (r *miseReader) add(name, file string, written any) {
	task := ViaTool("mise", "run", name, "--", "")
	task.Source, task.Globbed = r.shown(file), true
	table, _ := written.(map[string]any)
	task.Desc, _ = table["description"].(string)
	task.Hidden, _ = table["hide"].(bool)
	for _, key := range []string{"alias", "aliases"} {
		aliases, isList := table[key].([]any)
		if !isList {
			aliases = []any{table[key]}
		}
		for _, alias := range aliases {
			if alias, isText := alias.(string); isText {
				task.Aliases = append(task.Aliases, alias)
			}
		}
	}
	r.byName[name] = task
}

// include reads TOML files of tasks and directories of scripts. A remote one matches no file.
func (r *miseReader) include(glob string) error {
	const mostWildcards = 3
	if err := r.countFile(); err != nil {
		return err
	}
	if strings.Count(glob, "*") > mostWildcards {
		return nil
	}
	files := []string{disk.From(r.dir, glob)}
	if strings.ContainsAny(glob, "*?[") {
		files = matching("/", strings.TrimPrefix(disk.From(literal(r.dir), glob), "/"))
	}
	for _, file := range files {
		if filepath.Ext(file) != ".toml" || !disk.Exists(file) {
			if err := r.scripts(file, ""); err != nil {
				return err
			}
			continue
		}
		var tasks map[string]any
		if err := r.decode(file, &tasks); err != nil {
			return err
		}
		for name, written := range tasks {
			r.add(name, file, written)
		}
	}
	return nil
}

// scripts adds the programs in a directory. Those in test/ are test:NAME, and its _default is test.
func (r *miseReader) scripts(dir, namespace string) error {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if err := r.countFile(); err != nil {
			return err
		}
		file, name := filepath.Join(dir, entry.Name()), namespace+strings.ReplaceAll(entry.Name(), ":", "_")
		info, err := os.Stat(file)
		switch {
		case err != nil || entry.Name()[0] == '.':
		case info.IsDir():
			if err := r.scripts(file, name+":"); err != nil {
				return err
			}
		case info.Mode().IsRegular() && info.Mode()&0o111 != 0:
			name = strings.TrimSuffix(strings.TrimSuffix(name, filepath.Ext(entry.Name())), ":_default")
			if _, isDeclared := r.byName[name]; !isDeclared {
				r.add(name, file, miseHeader(file))
			}
		}
	}
	return nil
}

// miseHeader reads the comments such as #MISE description="Build" at the start of a script.
func miseHeader(file string) map[string]any {
	header := map[string]any{}
	data, _ := disk.ReadRegular(file, maxMiseTOML)
	for line := range strings.Lines(text.Decode(data[:min(len(data), maxMiseHead)])) {
		comment := strings.TrimLeft(line, "#/: ")
		for _, mark := range []string{"MISE ", "[MISE] "} {
			if setting, found := strings.CutPrefix(comment, mark); found && comment != line {
				_ = toml.Unmarshal([]byte(setting), &header) // the tool itself will say what is wrong
			}
		}
	}
	return header
}
