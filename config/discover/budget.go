package discover

import "fmt"

// These bound what one tool's file and all that it includes may come to.
const (
	maxFileSize  = 4 << 20
	maxTotalSize = 8 << 20
	maxFiles     = 1000
	maxTasks     = 100_000
)

// budget is what has been spent on one tool's files.
type budget struct {
	files, size, tasks int
}

// read reads a file, which is empty once the budget is spent.
func (b *budget) read(path string) (string, error) {
	b.files++
	if b.err() != nil {
		return "", nil //nolint:nilerr // the reader reports the limit once, at its end
	}
	source, err := readText(path)
	if !b.spend(len(source)) {
		return "", err
	}
	return source, err
}

// spend counts bytes that were read or made, and reports whether they fit.
func (b *budget) spend(size int) bool {
	b.size += size
	return b.size <= maxTotalSize
}

// admit counts a task, and reports whether it fits.
func (b *budget) admit(name string) bool {
	b.tasks++
	return b.spend(len(name)) && b.tasks <= maxTasks
}

// err says which limit was passed, if any.
func (b *budget) err() error {
	const advice = "; declare those that you need in devtask.yaml"
	switch {
	case b.files > maxFiles:
		return fmt.Errorf("it includes more than %d files"+advice, maxFiles)
	case b.size > maxTotalSize:
		return fmt.Errorf("with what it includes it comes to more than %d MiB"+advice, maxTotalSize>>20)
	case b.tasks > maxTasks:
		return fmt.Errorf("it has more than %d tasks"+advice, maxTasks)
	}
	return nil
}
