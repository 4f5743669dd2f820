package daemon

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gainkeeper/bus"
	"gainkeeper/controller"
)

// nativePort answers each state at once. The plant owns the tick.
type nativePort struct {
	loop    *Loop
	reader  *bus.StateReader
	input   *bus.Slot
	payload []byte
	sample  controller.Sample
	unknown []float64 // as Sample.Applied, says that nobody knows what was

	began    time.Time // when the loop started running
	seq      uint64    // of the last state
	arrived  time.Time // when a good state last did
	answered time.Time // when a state, or the lack of one, last was
	shift    int64     // added to the plant's seq for the controller
	lost     bool      // the last answer did not leave
	problem  error     // with the latest message, if it was no good
}

func newNativePort(l *Loop) *nativePort {
	return &nativePort{loop: l, reader: bus.NewStateReader(l.cfg.Bus), unknown: slices.Repeat([]float64{math.NaN()}, len(l.cfg.Bus.Inputs))}
}

func (p *nativePort) topics() []string      { return []string{p.loop.topics.State} }
func (p *nativePort) attach(conn *bus.Conn) { p.input = conn.Slot(p.loop.topics.Input) }
func (p *nativePort) disconnected()         { p.reader.Take() } // by the next connection it would be old

func (p *nativePort) handle(m bus.Message, now time.Time) error {
	if p.problem = p.reader.Handle(m); p.problem == nil {
		p.arrived = now
	}
	return p.problem
}

func (p *nativePort) idle() {
	l := p.loop
	if p.began.IsZero() {
		return // run answers the newest, if it is still fresh
	}
	state, fresh := p.reader.Take()
	if !fresh || l.phase == stopped {
		return
	}
	if state.Order != bus.Next && state.Seq == p.seq+1 {
		p.shift += 1 << 20 // it only looks like the successor
	}
	if p.seq = state.Seq; l.phase == stopping {
		p.sendSafe()
		return
	}
	p.sample = controller.Sample{Valid: true, Seq: int64(state.Seq) + p.shift, Y: state.X, D: state.D, Applied: state.U}
	if state.U == nil && p.lost {
		p.sample.Applied = p.unknown
	}
	record := p.answer()
	if p.arrived.After(p.began) { // states from before were not ours to answer
		l.timing.add(p.answered.Sub(p.arrived), uint64(state.Skipped), l.cfg.Tick)
	}
	l.record(p.answered, record)
}

func (p *nativePort) answer() *controller.Record {
	record := p.loop.controller.Step(&p.sample)
	if record.Send {
		p.send(record.U)
	}
	p.answered = time.Now()
	return record
}

func (p *nativePort) send(u []float64) {
	p.payload = bus.AppendInput(p.payload[:0], p.seq, u)
	p.lost = !p.input.Send(p.payload)
}

func (p *nativePort) sendSafe() { p.send(p.loop.safeOutput()) }

// A state may be on its way, and the plant would ignore the answer to the one before.
func (p *nativePort) lingering() time.Duration { return min(2*p.loop.cfg.Tick, 100*time.Millisecond) }

// run sends the safe output each time that the time-out passes without a state.
func (p *nativePort) run(ctx context.Context) {
	l := p.loop
	l.locked(func() {
		p.began = time.Now()
		if p.answered = p.began; time.Since(p.arrived) > l.timeout() {
			p.reader.Take()
		}
		p.idle()
	})
	for wait := l.timeout(); sleep(ctx, wait); {
		l.locked(func() {
			if time.Since(p.answered) >= l.timeout() && l.phase == running {
				p.sample = controller.Sample{}
				record := p.answer()
				l.record(p.answered, record)
			}
			wait = l.timeout() - time.Since(p.answered)
		})
	}
}

func (p *nativePort) missing(now time.Time) []string {
	topic, timeout := p.loop.topics.State, p.loop.timeout()
	switch {
	case errors.Is(p.problem, bus.ErrRetained) && p.arrived.IsZero():
		return []string{"no data yet on topic " + topic + ", only a retained message of unknown age"}
	case p.problem != nil && !errors.Is(p.problem, bus.ErrRetained):
		return []string{p.problem.Error()}
	case p.arrived.IsZero():
		return []string{"no data yet on topic " + topic}
	case now.Sub(p.arrived) >= timeout:
		return []string{fmt.Sprintf("no data on topic %s for more than %v", topic, timeout)}
	}
	return nil
}
