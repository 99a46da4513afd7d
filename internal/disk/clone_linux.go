package disk

import "os"

// io.Copy uses copy_file_range, which clones by itself where that is possible.
func clone(*os.File, string) bool { return false }
