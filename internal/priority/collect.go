package priority

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	collectCheck = 100 * time.Millisecond
	leastGarbage = 4 << 20
	// A job that leaves more garbage than this is collected in the usual way after all.
	mostGarbage = 256 << 20
)

// collectBetweenJobs takes over the garbage collector's schedule until ctx ends.
//
// To scan a running goroutine, the collector spins until that goroutine's thread
// answers. In a real-time process the spinning thread outranks a worker, and on
// a shared CPU keeps it from answering until the kernel steps in, a second later.
// So collections wait until no job runs.
func (p *Pool) collectBetweenJobs(ctx context.Context) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	usersLimit := debug.SetMemoryLimit(-1)
	defer debug.SetMemoryLimit(usersLimit)
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
	for check := time.Tick(collectCheck); ; {
		metrics.Read(heap)
		live, used := int64(heap[0].Value.Uint64()), int64(heap[1].Value.Uint64())
		if limit := min(usersLimit, 2*live+mostGarbage); limit != debug.SetMemoryLimit(-1) {
			debug.SetMemoryLimit(limit)
		}
		if used-live > max(leastGarbage, live) {
			p.withNoJobRunning(runtime.GC)
		}
		select {
		case <-check:
		case <-ctx.Done():
			return
		}
	}
}

func (p *Pool) withNoJobRunning(f func()) {
	held := make([]*worker, cap(p.workers))
	for i := range held {
		held[i] = <-p.workers
	}
	f()
	for _, w := range held {
		p.workers <- w
	}
}
