package monitor_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gainkeeper/bus"
	"gainkeeper/internal/broker/mosquitto"
	"gainkeeper/internal/monitor"
	"gainkeeper/internal/pace"
)

const benchStates, benchInputs, benchPages = 12, 3, 20

// BenchmarkViewers times the round trip from state to input, through Mosquitto,
// of a 1 kHz loop in a daemon of its own. Stretches with no page and with twenty
// take turns, so that both meet the same noise; a second stretch with no page
// shows how large that noise is. It takes over three minutes: use -benchtime 1x.
func BenchmarkViewers(b *testing.B) {
	const rounds, stretch = 15, 3 * time.Second
	broker := mosquitto.Start(b, mosquitto.Options{})
	address := startDaemon(b, broker.URL)
	plant := startPlant(b, broker.URL)
	time.Sleep(10 * time.Second) // the learner settles

	var alone, watched, again []float64
	for range rounds {
		alone = append(alone, plant.p99(stretch))
		closePages := openPages(b, address)
		watched = append(watched, plant.p99(stretch))
		closePages()
		again = append(again, plant.p99(stretch))
	}
	b.Logf("p99 in µs\nalone   %.0f\nwatched %.0f\nagain   %.0f", alone, watched, again)
	b.ReportMetric(quantile(alone, 0.5), "alone-p99-µs")
	b.ReportMetric(quantile(watched, 0.5), "watched-p99-µs")
	b.ReportMetric(quantile(watched, 0.5)/quantile(alone, 0.5), "watched/alone")
	b.ReportMetric(quantile(again, 0.5)/quantile(alone, 0.5), "again/alone")

	defer openPages(b, address)()
	b.ReportMetric(metric(b, address, "process_resident_memory_bytes")/1e6, "MB-before")
	time.Sleep(time.Minute)
	b.ReportMetric(metric(b, address, "process_resident_memory_bytes")/1e6, "MB-after")
	b.ReportMetric(metric(b, address, "viewers"), "viewers-left")
}

func startDaemon(b *testing.B, broker string) (address string) {
	dir := b.TempDir()
	program, config, log := filepath.Join(dir, "gainkeeper.exe"), filepath.Join(dir, "bench.yaml"), filepath.Join(dir, "log")
	if out, err := exec.Command("go", "build", "-o", program, "gainkeeper/cmd/gainkeeper").CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	text := fmt.Sprintf("broker: %s\nlisten: 127.0.0.1:0\ntick: 1ms\nstates: %d\ninputs: %d\n", broker, benchStates, benchInputs)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	stderr, err := os.Create(log)
	if err != nil {
		b.Fatal(err)
	}
	defer stderr.Close()
	daemon := exec.CommandContext(b.Context(), program, "run", config)
	daemon.Stderr = stderr
	if err := daemon.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = daemon.Wait() }) // killed, as the context has ended
	monitor.Eventually(b, "the daemon listens", func() bool {
		text, _ := os.ReadFile(log)
		address = strings.TrimPrefix(string(regexp.MustCompile(`http://[\d.:]+`).Find(text)), "http://")
		return address != ""
	})
	return address
}

// timedPlant is x⁺ = 0.9x + u + w, with each input acting on every third state.
type timedPlant struct {
	mu      sync.Mutex
	u       [benchInputs]float64
	sent    []time.Time // by seq
	settled int         // the states before this one have had their answer, or a later one
	trips   []float64   // µs
}

func startPlant(b *testing.B, broker string) *timedPlant {
	p, topics := new(timedPlant), bus.TopicsOf("bench")
	conn, err := bus.New(bus.Broker{URL: broker}, bus.Options{Subscribe: []string{topics.Input}, OnMessage: p.answer})
	if err != nil {
		b.Fatal(err)
	}
	conn.Start()
	b.Cleanup(func() { _ = conn.Close(time.Second) })
	go func() {
		slot, noise := conn.Slot(topics.State), rand.New(rand.NewPCG(1, 2))
		var x [benchStates]float64
		var payload []byte
		for range pace.Ticks(b.Context(), time.Millisecond) {
			p.mu.Lock()
			for i := range x {
				x[i] = 0.9*x[i] + p.u[i%benchInputs] + 0.1*noise.NormFloat64()
			}
			payload = bus.AppendState(payload[:0], uint64(len(p.sent)), x[:], nil, p.u[:])
			p.sent = append(p.sent, time.Now())
			p.mu.Unlock()
			slot.Send(payload)
		}
	}()
	return p
}

// answer charges a state that was skipped with the wait for the next answer, so that delays cannot hide.
func (p *timedPlant) answer(m bus.Message) {
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	seq, err := bus.ParseInput(m.Payload, p.u[:])
	for ; err == nil && p.settled <= int(seq) && p.settled < len(p.sent); p.settled++ {
		p.trips = append(p.trips, float64(now.Sub(p.sent[p.settled]).Microseconds()))
	}
}

func (p *timedPlant) p99(over time.Duration) float64 {
	p.mu.Lock()
	p.trips = p.trips[:0]
	p.mu.Unlock()
	time.Sleep(over)
	p.mu.Lock()
	defer p.mu.Unlock()
	return quantile(p.trips, 0.99)
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

// openPages opens the streams of twenty pages, of which one never reads.
func openPages(b *testing.B, address string) (closePages func()) {
	ctx, cancel := context.WithCancel(b.Context())
	for i := range benchPages {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			b.Fatal(err)
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		fmt.Fprint(conn, "GET /api/loops/bench/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
		if i > 0 {
			go func() { _, _ = io.Copy(io.Discard, conn) }()
		}
	}
	monitor.Eventually(b, "all are viewers", func() bool { return metric(b, address, "viewers") == benchPages })
	return func() {
		cancel()
		monitor.Eventually(b, "none is a viewer", func() bool { return metric(b, address, "viewers") == 0 })
	}
}

func metric(b *testing.B, address, name string) float64 {
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	_, rest, _ := strings.Cut(string(text), "\ngainkeeper_"+name+" ")
	number, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(number, 64)
	if err != nil {
		b.Fatal(name, err)
	}
	return value
}
