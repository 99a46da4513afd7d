package config

import (
	"errors"
	"io/fs"

	"devtask/internal/disk"
	"devtask/internal/text"
)

const (
	// MaxFileSize bounds a config or dotenv file, and what a config's YAML aliases expand to.
	MaxFileSize = 1 << 20
	// MaxVariables bounds an env key and a task's dotenv files: bash's start-up time is quadratic in their number.
	MaxVariables = 10_000
	// MaxStages bounds a task's stages, with those of the tasks that it runs.
	MaxStages = 5000
	// MaxNesting bounds the depth of task: stages and of YAML merge keys.
	MaxNesting = 100
)

// ReadText reads a file of at most MaxFileSize; advice says what to do about a larger one.
func ReadText(path, shown, advice string) (string, error) {
	data, err := disk.ReadRegular(path, MaxFileSize)
	at := Position{File: shown}
	switch {
	case errors.Is(err, disk.ErrTooLarge):
		return "", at.Errorf("is larger than 1 MiB; %s", advice)
	case errors.Is(err, fs.ErrNotExist):
		return "", at.Errorf("no such file; check the path, or write a config with: devtask init")
	case err != nil:
		return "", at.Errorf("cannot be read: %v", err)
	}
	return text.Decode(data), nil
}
