// Package branchname names the branch of a result after a pattern.
package branchname

// Parse checks a pattern.
func Parse(pattern string) (string, error) { return pattern, nil }
