package sync

import "devtask/internal/disk"

const surveysName = "surveys"

// ForgetSurveys deletes what is stored about the checkouts of a repository. The next snapshot of each asks git again.
func ForgetSurveys(home disk.Area) error { return home.Remove(home.Path(surveysName)) }
