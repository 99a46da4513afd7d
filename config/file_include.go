package config

import (
	"errors"
	"maps"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// includes reads a mapping of prefixes to paths, or paths alone.
func (r *reader) includes(n *yaml.Node) []include {
	read := func(prefix string, n *yaml.Node) include {
		path := absolute(value(r, n, parseLocalPath), filepath.Dir(r.path), r.home)
		return include{prefix: prefix, path: path, at: r.atNode(n)}
	}
	var all []include
	for _, item := range items(n) {
		if item.Kind != yaml.MappingNode {
			all = append(all, read("", item))
			continue
		}
		for _, e := range r.entries(item, "prefix", "in include") {
			all = append(all, read(value(r, e.key, parseName)+":", e.value))
		}
	}
	return all
}

func parseLocalPath(value string) (string, error) {
	if strings.Contains(value, "://") || strings.HasPrefix(value, "git@") {
		return "", errors.New("only local files are included; copy this one into the repository")
	}
	return parsePath(value)
}

// included reads a file that the config includes. The config of a folder also serves calls
// from there, so it may have what concerns only those.
func (r *reader) included(root *yaml.Node, shared *Task, settings layer, isOfFolder bool) (c contents) {
	known := r.settings(settings, topAndTask, shared)
	maps.Copy(known, r.taskListFields(&c, shared))
	onlyMain := []string{"workspace", "verify"}
	for _, o := range options() {
		if o.reach == topOnly {
			onlyMain = append(onlyMain, o.key)
		}
	}
	for _, key := range onlyMain {
		known[key] = func(n *yaml.Node) {
			switch {
			case !isOfFolder:
				r.fail(n, "%s holds for a whole run, so it belongs in the main config; move it there", key)
			case key == "workspace":
				r.fail(n, "this folder's tasks need a workspace of their own, so they cannot be a part of "+
					"another config. Call them by themselves, as ./DIR:TASK, or move workspace to the main config")
			}
		}
	}
	r.mapping(root, "at the top of the file", known)
	return c
}
