//go:build !linux

package watch

import (
	"errors"

	"devtask/internal/scan"
)

// Journal exists only on Linux. Elsewhere events cost a descriptor for each file, or need cgo.
type Journal struct{ scan.Journal }

// NewJournal fails.
func NewJournal() (*Journal, error) { return nil, errors.ErrUnsupported }

// Close does nothing.
func (*Journal) Close() {}

// Changed never signals.
func (*Journal) Changed() <-chan struct{} { return nil }

// IsFull is true, since nothing can be watched.
func (*Journal) IsFull() bool { return true }
