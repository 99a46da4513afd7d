package site

import "devtask/task/record"

// FindNamed is Find for a word that may also be a run's exact name, and then means the
// newest of that name. A whole id outranks a name, and a name the start of an id.
func (s *Site) FindNamed(word string) (record.Run, error) {
	run, err := s.Find(word)
	if word == "" || err == nil && string(run.ID) == word {
		return run, err
	}
	runs, _ := s.Store.List()
	for _, summary := range runs {
		if summary.Name == word {
			return s.Load(summary.ID)
		}
	}
	return run, err
}
