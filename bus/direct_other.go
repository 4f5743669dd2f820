//go:build !linux

package bus

import "net"

// direct takes no short cuts here: every packet goes through the writing goroutine.
type direct struct{}

func newDirect(*net.TCPConn) *direct { return new(direct) }

func (*direct) write([]byte) int { return 0 }

func (*direct) acknowledge() {}
