package proc

import (
	"fmt"
	"os"
)

// Identity names one process of one boot, which a pid alone does not.
type Identity string

// Self is the identity of this process.
func Self() Identity { return identityOf(os.Getpid()) }

func identityOf(pid int) Identity {
	p, found := infoOf(pid)
	if !found || p.zombie {
		return ""
	}
	return Identity(fmt.Sprintf("%d %d %s", pid, p.started, pidNamespace()))
}

// Alive reports whether the process can be seen running.
func (id Identity) Alive() bool {
	var pid int
	_, err := fmt.Sscan(string(id), &pid)
	return err == nil && identityOf(pid) == id
}

// Machine identifies a computer. A field that the system does not offer is empty.
type Machine struct {
	Host string
	// ID outlasts a reboot and a change of name.
	ID   string
	Boot string
}

// ThisMachine describes the computer that we run on.
func ThisMachine() Machine {
	host, _ := os.Hostname()
	return Machine{Host: host, ID: machineID(), Boot: bootID()}
}

// SameBoot reports whether both were described by one running kernel.
func (m Machine) SameBoot(other Machine) bool { return m.Boot != "" && m.Boot == other.Boot }

// Same reports whether both are one computer. The host name counts only when an id is missing, since a laptop
// takes its name from the network.
func (m Machine) Same(other Machine) bool {
	switch {
	case m.SameBoot(other):
		return true
	case m.ID != "" && other.ID != "":
		return m.ID == other.ID
	default:
		return m.Host != "" && m.Host == other.Host
	}
}
