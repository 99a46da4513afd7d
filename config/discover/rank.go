package discover

import (
	"cmp"
	"fmt"
	"slices"

	"devtask/internal/text"
)

// Tasks lists the tasks in dir, which lies in the repository at root, in the order in which they
// claim names: those that someone wrote, and then the guessed ones. Where a file may have a name
// that it does not list, a task that stands for that file comes before the others of the name.
func Tasks(dir, root string) (tasks []Task, warnings []string) {
	all := loadAll(dir, root)
	claimed := map[string]bool{}
	var broken []loaded
	var guesses []Task
	for _, s := range all {
		for _, t := range s.tasks {
			if t.Guessed {
				guesses = append(guesses, t)
				continue
			}
			for _, name := range append([]string{t.Name}, t.Aliases()...) {
				if len(broken) > 0 && !claimed[name] {
					tasks = append(tasks, broken[0].refusal(name, t.Prefix))
				}
				claimed[name] = true
			}
			tasks = append(tasks, t)
		}
		if s.broken != "" && !slices.Contains(warnings, s.broken) {
			broken, warnings = append(broken, s), append(warnings, s.broken)
		}
	}
	for _, guess := range guesses {
		if first, has := outranking(all, guess); has && !claimed[guess.Name] {
			tasks = append(tasks, first)
		}
		tasks, claimed[guess.Name] = append(tasks, guess), true
	}
	return tasks, warnings
}

// outranking finds the task that has, or may have, a name that no file lists. Where only a tool
// can tell, the task asks it, and runs last if no tool has the name.
func outranking(sources []loaded, last Task) (Task, bool) {
	name := last.Name
	for i, s := range sources {
		task, has := s.find(name)
		switch {
		case !s.takes(name):
		case s.broken != "":
			return s.refusal(name, cmp.Or(last.Prefix, s.prefix)), true
		case s.question != nil && s.question(name) != "":
			if next, hasNext := outranking(sources[i+1:], last); hasNext {
				last = next
			}
			return s.asking(last), true
		case has && !task.Guessed:
			return task, true
		}
	}
	return Task{}, false
}

// Ask is the task for a name that no file in dir shows, if a tool may still have it. It fails
// with the message unknown if none does.
func Ask(dir, root, name, unknown string) (Task, bool) {
	return outranking(loadAll(dir, root), Task{Name: name, Command: failure(unknown)})
}

func (s loaded) asking(other Task) Task {
	t, _ := s.call(s.dir, s.root, s.prefix, other.Name)
	t = s.complete(t, descriptions{})
	if other.Desc != "" {
		t.Desc = fmt.Sprintf("That of %s if it has one, or else that of %s", s.prefix, other.Source)
	}
	t.Prefix, t.Guessed, t.made = "", true, other.made
	t.question, t.ifItHas, t.otherwise = s.question(t.Name), t.Command, &other
	t.Command = choice(t.question, t.ifItHas, other.Command)
	return t
}

func choice(question, yes, no string) string {
	return fmt.Sprintf("if %s; then %s; else %s; fi", question, yes, no)
}

// refusal stands for a name that a broken file may have. Prefix is that of a tool which may run it.
func (s loaded) refusal(name, prefix string) Task {
	message := fmt.Sprintf("%s. It may have the task %q, so fix it, or name a tool, as in %s",
		s.broken, name, text.Quote(prefix+":"+name))
	t := Task{Name: name, Desc: "Refused, since the file cannot be read", Command: failure(message), Refusal: message}
	return s.complete(t, descriptions{})
}

// failure is a shell command that takes any arguments, and fails with a message.
func failure(message string) string {
	return `printf '%s\n' ` + text.SingleQuote(text.Safe(message)) + ` >&2; : "$@"; exit 2`
}
