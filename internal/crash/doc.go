// Package crash marks the moments at which the crash matrix kills devtask.
// Without the build tag "crashpoints" the marks compile to nothing.
package crash
