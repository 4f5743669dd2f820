package bus

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// direct makes system calls on a socket without ever waiting for it. Its
// callbacks are built once, so that a write allocates nothing.
type direct struct {
	raw     syscall.RawConn
	data    []byte
	written int
	attempt func(fd uintptr)
}

func newDirect(tcp *net.TCPConn) *direct {
	d := new(direct)
	d.raw, _ = tcp.SyscallConn() // fails only for a nil connection
	d.attempt = func(fd uintptr) { d.written, _ = unix.Write(int(fd), d.data) }
	return d
}

// write returns how many bytes the kernel took. Errors are left for the next ordinary write to find.
func (d *direct) write(data []byte) int {
	d.data, d.written = data, 0
	_ = d.raw.Control(d.attempt)
	return max(d.written, 0)
}

// acknowledge sends the delayed ACK now. A broker without TCP_NODELAY holds
// its next message until that ACK comes, which otherwise takes 40 ms.
func (d *direct) acknowledge() {
	_ = d.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
}
