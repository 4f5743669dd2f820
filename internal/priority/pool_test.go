package priority

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestPoolRunsEveryJobWithinItsBound(t *testing.T) {
	pool := NewPool(2)
	defer pool.Close()
	var running, ran atomic.Int32
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			err := pool.Run(t.Context(), func() {
				if n := running.Add(1); n > 2 {
					t.Errorf("%d jobs at once", n)
				}
				for range 20000 {
					running.Load()
				}
				running.Add(-1)
				ran.Add(1)
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if ran.Load() != 50 {
		t.Errorf("%d of 50 jobs ran", ran.Load())
	}
}

func TestWaitingForAWorkerCanBeCancelled(t *testing.T) {
	pool := NewPool(1)
	defer pool.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_ = pool.Run(t.Context(), func() {
		if err := pool.Run(ctx, func() { t.Error("ran without a worker") }); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}
