package main

import "fmt"

// grown gives the cells of a row that measures work of one size, and of ten times that.
func grown(rounds int, at func(factor int) trial) string {
	s := medians(rounds, at(1), at(10))
	memory := fmt.Sprintf("%.0f MB to %.0f MB", s[0].megabytes(), s[1].megabytes())
	if s[0].memory == 0 { // it ended before the first look
		memory = fmt.Sprintf("%.0f MB at the larger size", s[1].megabytes())
	}
	return fmt.Sprintf("%s | %s | %.1f times | %s",
		s[0].time(), s[1].time(), s[1].took.Seconds()/s[0].took.Seconds(), memory)
}

func scaling() []row {
	// files has 100 small files in each of so many folders.
	files := func(l *lab, folders int) string {
		return l.repo(fmt.Sprint("files", folders),
			fmt.Sprintf("for d in $(seq %d); do mkdir $d; seq $d $((d + 99)) | split -l1 - $d/; done", folders))
	}
	script := func(l *lab, dir, script string) trial {
		return settled(l.timed(dir, "devtask", "exec", "bash", "-ec", script))
	}
	config := func(l *lab, name, generate string) string {
		return l.repo(name, "{ "+generate+"; } > devtask.yaml")
	}
	manyTasks := func(l *lab, factor int) string {
		return config(l, fmt.Sprint("tasks", factor),
			fmt.Sprintf(`echo tasks:; seq -f '  t%%g: {desc: A task, run: "true"}' %d00`, factor))
	}
	return []row{
		{"15,000 files, one changed", func(l *lab) string {
			return grown(l.slow(), func(factor int) trial {
				return script(l, files(l, 150*factor), "echo $RANDOM >> 1/aa")
			})
		}},
		{"1,000 changed files", func(l *lab) string {
			return grown(3, func(factor int) trial {
				return script(l, files(l, 150), fmt.Sprintf(
					`for d in $(seq %d); do for f in $d/*; do echo $DEVTASK_RUN_ID $f >> $f; done; done`, 10*factor))
			})
		}},
		{"a changed file of 100 MB", func(l *lab) string {
			return grown(1, func(factor int) trial {
				return script(l, l.repo("large", "touch data"),
					fmt.Sprintf("head -c %d00000000 /dev/urandom > data", factor))
			})
		}},
		{"100 tasks in the config, one run", func(l *lab) string {
			return grown(l.rounds, func(factor int) trial {
				return l.timed(manyTasks(l, factor), "devtask", "t1")
			})
		}},
		{"100 tasks, all run", func(l *lab) string {
			return grown(1, func(factor int) trial {
				dir := manyTasks(l, factor)
				return l.timed(dir, "bash", "-c", fmt.Sprintf("exec devtask $(seq -f t%%g %d00)", factor))
			})
		}},
		{"10 stages that each change a file", func(l *lab) string {
			return grown(l.slow(), func(factor int) trial {
				dir := config(l, fmt.Sprint("stages", factor),
					fmt.Sprintf(`printf 'tasks:\n  t:\n'; seq -f '    - echo %%g >> n' %d0`, factor))
				return l.timed(dir, "devtask", "t")
			})
		}},
	}
}
