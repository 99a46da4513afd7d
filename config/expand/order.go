package expand

import (
	"slices"
	"strings"

	"devtask/config"
	"devtask/internal/text"
)

// order makes Needs explicit, and sorts each stage after those that it needs.
func order(written []config.Stage) ([]config.Stage, error) {
	if len(written) == 1 && len(written[0].Needs) == 0 {
		return written, nil
	}
	sorter := stageSorter{
		stages:  withExplicitNeeds(written),
		index:   map[string]int{},
		entered: map[string]bool{},
		placed:  map[string]bool{},
	}
	for i, s := range sorter.stages {
		sorter.index[s.Name] = i
	}
	for _, s := range sorter.stages {
		if err := sorter.place(s, nil); err != nil {
			return nil, err
		}
	}
	return sorter.sorted, nil
}

// withExplicitNeeds makes a stage without needs come after the one above it.
// Finally stages stand outside that chain.
func withExplicitNeeds(written []config.Stage) []config.Stage {
	stages := slices.Clone(written)
	var above []string
	for i, s := range stages {
		if s.Finally {
			continue
		}
		if s.Needs == nil {
			stages[i].Needs = above
		}
		above = []string{s.Name}
	}
	return stages
}

// stageSorter is a depth-first walk. A stage that is entered and not yet placed
// lies on the current trail, so meeting it again closes a cycle.
type stageSorter struct {
	stages, sorted  []config.Stage
	index           map[string]int
	entered, placed map[string]bool
}

func (o *stageSorter) place(s config.Stage, trail []string) error {
	if o.placed[s.Name] {
		return nil
	}
	trail = append(trail, s.Name)
	if o.entered[s.Name] {
		cycle := strings.Join(trail[slices.Index(trail, s.Name):], " → ")
		return s.At.Errorf("stages need each other in a cycle: %s. "+
			"A stage without needs comes after the one above it", cycle)
	}
	o.entered[s.Name] = true
	for _, name := range s.Needs {
		needed, err := o.neededBy(s, name)
		if err != nil {
			return err
		}
		if err := o.place(needed, trail); err != nil {
			return err
		}
	}
	o.placed[s.Name] = true
	o.sorted = append(o.sorted, s)
	return nil
}

func (o *stageSorter) neededBy(s config.Stage, name string) (config.Stage, error) {
	i, found := o.index[name]
	if !found {
		return config.Stage{}, s.At.Errorf("stage %q needs %q, which is no stage of this task.%s",
			s.Name, name, text.Suggest(name, o.names()))
	}
	if o.stages[i].Finally && !s.Finally {
		return config.Stage{}, s.At.Errorf(
			"stage %q needs %q, which is a finally stage and so runs last; remove the need", s.Name, name)
	}
	return o.stages[i], nil
}

func (o *stageSorter) names() []string {
	names := make([]string, len(o.stages))
	for i, s := range o.stages {
		names[i] = s.Name
	}
	return names
}
