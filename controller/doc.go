// Package controller runs one tick of a loop: a sample goes in, a command and
// events come out. It owns the limits, the modes, probing, the swap of gains,
// their trial and rollback, and the trip. The sign is u = −Kx.
//
// It does no I/O, reads no clock and does not depend on the learner, so the
// daemon, the simulator and replay all run this code. The caller must
//
//   - call Step once per sample, or with an invalid Sample when one is overdue;
//   - send Record.U when Record.Send is set, and copy what it keeps of the Record;
//   - call Apply only between steps, and drain Events after either;
//   - use a Controller from one goroutine at a time.
//
// A Snapshot, followed by the same samples and commands, gives the same inputs.
package controller
