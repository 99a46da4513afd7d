package record

// Conditions are digests of what a run's commands depended on, besides the code and
// the commands themselves.
type Conditions struct {
	Environment string `json:"environment"`
	// Copies covers the copied files and the inputs.
	Copies string `json:"copies"`
	// Workspace covers the setup commands, the caches and the jail.
	Workspace string `json:"workspace"`
	// Checkout covers the platform, and the settings that decide the bytes of a checkout.
	Checkout string `json:"checkout"`
}
