package pace

import (
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// BenchmarkLateness compares a 1 kHz loop with a bare clock_nanosleep loop.
func BenchmarkLateness(b *testing.B) {
	b.Run("pace", func(b *testing.B) {
		var late []time.Duration
		for tick := range Ticks(b.Context(), time.Millisecond) {
			if late = append(late, tick.Late+time.Duration(tick.Skipped)*time.Millisecond); len(late) == b.N {
				break
			}
		}
		reportLateness(b, late)
	})
	b.Run("bare", func(b *testing.B) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var late []time.Duration
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
		for range b.N {
			deadline := unix.NsecToTimespec((now.Nano()/1e6 + 1) * 1e6)
			for unix.ClockNanosleep(unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, &deadline, nil) == unix.EINTR {
			}
			_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
			late = append(late, time.Duration(now.Nano()-deadline.Nano()))
		}
		reportLateness(b, late)
	})
}
