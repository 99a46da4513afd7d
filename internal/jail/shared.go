package jail

import (
	"slices"

	"devtask/internal/disk"
)

// sharedPlaces returns those of the folders for shared memory, semaphores and
// message queues that a task may use. One that holds a guarded path is left out,
// since the right to write reaches all that lies below a folder.
func sharedPlaces(guarded []string) []string {
	return slices.DeleteFunc([]string{"/dev/shm", "/dev/mqueue"}, func(place string) bool {
		return !disk.Exists(place) || slices.ContainsFunc(guarded, func(path string) bool {
			return path != "" && disk.Within(disk.Resolve(place), disk.Resolve(path))
		})
	})
}
