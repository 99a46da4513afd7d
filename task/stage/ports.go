package stage

import (
	"errors"
	"math/rand/v2"
	"syscall"
)

// Blocks of four ports lie below the range from which systems hand out their
// own. A run holds the last port of its block, which keeps other runs off the
// first three even while nothing listens on them.
const (
	firstPort = 20000
	blockSize = 4
	blocks    = 3000
)

// ReservePorts finds three free ports that no other run will be given. If it
// fails, all three are zero.
func ReservePorts() (ports [3]int, release func(), err error) {
	for range 200 {
		first := firstPort + blockSize*rand.IntN(blocks)
		guard, bindErr := bind(first + len(ports))
		if bindErr != nil {
			continue
		}
		free := true
		for i := range ports {
			ports[i] = first + i
			if trial, trialErr := bind(ports[i]); trialErr == nil {
				_ = syscall.Close(trial)
			} else {
				free = false
			}
		}
		if free {
			return ports, func() { _ = syscall.Close(guard) }, nil
		}
		_ = syscall.Close(guard)
	}
	return [3]int{}, func() {}, errors.New("no free ports were found")
}

func bind(port int) (int, error) {
	syscall.ForkLock.RLock() // no child may inherit the socket
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return socket, err
	}
	syscall.CloseOnExec(socket)
	err = syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	if err != nil {
		_ = syscall.Close(socket)
	}
	return socket, err
}
