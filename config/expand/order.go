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
	stages, index, names := withExplicitNeeds(written), map[string]int{}, []string{}
	for i, s := range stages {
		index[s.Name], names = i, append(names, s.Name)
	}
	// In this depth-first walk, a stage that is entered and not yet done is on the stack, so meeting
	// it again closes a cycle.
	var sorted []config.Stage
	entered, done := map[string]bool{}, map[string]bool{}
	var visit func(s config.Stage, stack []string) error
	visit = func(s config.Stage, stack []string) error {
		if done[s.Name] {
			return nil
		}
		stack = append(stack, s.Name)
		if entered[s.Name] {
			cycle := strings.Join(stack[slices.Index(stack, s.Name):], " → ")
			return s.At.Errorf("stages need each other in a cycle: %s. "+
				"A stage without needs comes after the one above it", cycle)
		}
		entered[s.Name] = true
		for _, need := range s.Needs {
			i, found := index[need]
			switch {
			case !found:
				return s.At.Errorf("stage %q needs %q, which is no stage of this task.%s",
					s.Name, need, text.Suggest(need, names))
			case stages[i].Finally && !s.Finally:
				return s.At.Errorf("stage %q needs %q, which is a finally stage and so runs last; remove the need",
					s.Name, need)
			}
			if err := visit(stages[i], stack); err != nil {
				return err
			}
		}
		done[s.Name], sorted = true, append(sorted, s)
		return nil
	}
	for _, s := range stages {
		if err := visit(s, nil); err != nil {
			return nil, err
		}
	}
	return sorted, nil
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
