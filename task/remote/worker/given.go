package worker

import (
	"os"
	"sync"

	"devtask/internal/disk"
)

// sentFilesDir has a directory for each live run, with the copied files and pinned inputs that the client sent.
const sentFilesDir = "given"

// makeSentFilesDir makes the directory for a run's files, which is locked while it is in use.
func makeSentFilesDir(home disk.Area, run string) (dir string, remove func(), err error) {
	if err = os.MkdirAll(home.Path(sentFilesDir), 0o700); err != nil {
		return "", nil, err
	}
	lock, err := os.Create(home.Path(sentFilesDir, run+".lock"))
	if err != nil {
		return "", nil, err
	}
	_ = disk.TryLock(lock) // on a file system without locks, the cleanup cannot lock it either
	dir = home.Path(sentFilesDir, run)
	remove = sync.OnceFunc(func() {
		if home.Remove(dir) == nil {
			_ = os.Remove(lock.Name())
		}
		_ = lock.Close()
	})
	return dir, remove, os.Mkdir(dir, 0o700)
}

// removeStaleSentFiles removes the files that killed workers left, which may hold secrets.
func removeStaleSentFiles(home disk.Area) {
	for _, entry := range disk.List(home.Path(sentFilesDir)) {
		if !entry.IsDir() {
			continue
		}
		dir := home.Path(sentFilesDir, entry.Name())
		lock, err := os.OpenFile(dir+".lock", os.O_RDWR|os.O_CREATE, 0o600)
		if err == nil && disk.TryLock(lock) == nil && home.Remove(dir) == nil {
			_ = os.Remove(lock.Name())
		}
		_ = lock.Close()
	}
}
