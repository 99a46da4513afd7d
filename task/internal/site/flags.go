package site

import (
	"maps"

	"devtask/config"
)

// With is the site with more flags laid over the call's. An empty value takes a flag away.
func (s *Site) With(flags map[string]string) (_ *Site, err error) {
	other := *s
	other.Flags = map[string]string{}
	maps.Copy(other.Flags, s.Flags)
	for name, value := range flags {
		other.Flags[name] = value
		if value == "" {
			delete(other.Flags, name)
		}
	}
	other.Overrides, err = config.NewOverrides(other.Flags, s.Env, s.Dir)
	return &other, err
}
