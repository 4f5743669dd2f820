package pace

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// BenchmarkLateness compares a 1 kHz loop with a bare clock_nanosleep loop.
func BenchmarkLateness(b *testing.B) {
	report := func(b *testing.B, late []time.Duration) {
		slices.Sort(late)
		b.ReportMetric(float64(late[len(late)/2])/1e3, "median-µs")
		b.ReportMetric(float64(late[len(late)*99/100])/1e3, "p99-µs")
	}
	b.Run("pace", func(b *testing.B) {
		var late []time.Duration
		for tick := range Ticks(b.Context(), time.Millisecond) {
			if late = append(late, tick.Late+time.Duration(tick.Skipped)*time.Millisecond); len(late) == b.N {
				break
			}
		}
		report(b, late)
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
		report(b, late)
	})
}
