//go:build !crashpoints

package crash

// Point marks a moment before or after a lasting effect.
func Point(string) {}

// Panic marks a place where a test can ask for a panic.
func Panic(string) {}

// Threshold is the size from which a checkout counts as large. A test can lower it.
func Threshold(size int) int { return size }
