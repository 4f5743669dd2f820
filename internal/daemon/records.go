package daemon

import (
	"sync"

	"gainkeeper/controller"
)

// recordQueue is how many ticks may wait for the learner: four seconds at 1 kHz.
const recordQueue = 4096

// records carries ticks to the learner. When it is full the newest is dropped;
// the learner sees the gap in the ticks' numbers.
type records struct {
	mu      sync.Mutex
	filling []controller.Record
	dropped uint64

	taken []controller.Record // belongs to the taker
}

// push copies r. It allocates only while the queue grows beyond any length that it has had.
func (q *records) push(r *controller.Record) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch n := len(q.filling); {
	case n == recordQueue:
		q.dropped++
		return
	case n < cap(q.filling):
		q.filling = q.filling[:n+1]
	default:
		q.filling = append(q.filling, controller.Record{})
	}
	q.filling[len(q.filling)-1].CopyFrom(r)
}

// take returns what has been pushed. It is valid until the next call.
func (q *records) take() []controller.Record {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.taken, q.filling = q.filling, q.taken[:0]
	return q.taken
}

func (q *records) drops() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.dropped
}
