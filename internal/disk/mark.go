package disk

import "os"

// Mark puts back the marker of an area that the caller knows to be ours.
func (a Area) Mark() error { return os.WriteFile(a.Path(markerName), nil, 0o600) }
