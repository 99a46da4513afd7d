package stage

import "io"

// Record returns the log of a stage that runs on another machine. It has the bounds of any
// log. A write never fails; Close tells if one was lost.
func Record(path string) io.WriteCloser { return relayed{createLog(path)} }

type relayed struct{ *log }

func (r relayed) Close() error { return r.close() }
