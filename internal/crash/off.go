//go:build !crashpoints

// Package crash marks the moments at which the crash matrix kills devtask.
// Without the build tag "crashpoints" the marks compile to nothing.
package crash

// Point marks a moment before or after a lasting effect.
func Point(string) {}

// Panic marks a place where a test can ask for a panic.
func Panic(string) {}
