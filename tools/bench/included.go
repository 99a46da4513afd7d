package main

import "fmt"

// included has the rows for a large config. Each task has a dependency and a parameter.
func included() []row {
	const tasks = `tasks() {
			echo 'tasks:'; echo "  t0: 'true'"
			seq -f "  t%g: {desc: A task, deps: [t0], params: {a: b}, run: 'true'}" 9
		}
		echo include: > devtask.yaml
		`
	against := func(name, fill string) func(*lab) string {
		return func(l *lab) string {
			large := l.repo(name, tasks+fmt.Sprintf("for n in $(seq 100); do %s; done", fill))
			small := l.repo("one-task", `echo "tasks: {'p1:t0': 'true'}" > devtask.yaml`)
			return versus(medians(10*l.rounds+1,
				l.timed(large, "devtask", "p1:t0"), l.timed(small, "devtask", "p1:t0")), "a config with one task")
		}
	}
	return []row{
		{"1,000 tasks in 100 included files", against("files-included",
			`tasks > $n.yaml; echo "  p$n: $n.yaml" >> devtask.yaml`)},
		{"1,000 tasks in 100 included folders", against("folders-included",
			`mkdir $n; tasks > $n/devtask.yaml; echo "  p$n: $n" >> devtask.yaml`)},
	}
}
