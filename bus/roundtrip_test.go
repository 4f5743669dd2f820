package bus_test

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"gainkeeper/bus"
	"gainkeeper/internal/broker/mosquitto"
)

var twelve = slices.Repeat([]float64{0.12345678901234567, -1.2345678901234567e-5}, 6)

func TestStateToInputAllocatesNothing(t *testing.T) {
	slot := connect(t, bus.Broker{URL: mosquitto.Start(t, mosquitto.Options{}).URL}, bus.Options{}).Slot("u")
	reader := bus.NewStateReader(sized(12, 4, 0))
	var (
		seq     uint64
		in, out []byte
	)
	if n := testing.AllocsPerRun(1000, func() {
		seq++
		in = bus.AppendState(in[:0], seq, twelve, nil, twelve[:4])
		if err := reader.Handle(bus.Message{Payload: in}); err != nil {
			t.Fatal(err)
		}
		s, _ := reader.Take()
		out = bus.AppendInput(out[:0], s.Seq, s.U)
		slot.Send(out)
	}); n != 0 {
		t.Errorf("%v allocations a tick", n)
	}
}

// bare is the least that an MQTT client can be: a socket, subscribed to one topic.
type bare struct {
	net.Conn
	in *bufio.Reader
}

func dialBare(b *testing.B, address, topic string) bare {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { conn.Close() })
	hello := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	hello.ProtocolName, hello.ProtocolVersion, hello.CleanSession = "MQTT", 4, true
	subscribe := packets.NewControlPacket(packets.Subscribe).(*packets.SubscribePacket)
	subscribe.MessageID, subscribe.Topics, subscribe.Qoss = 1, []string{topic}, []byte{0}
	c := bare{conn, bufio.NewReader(conn)}
	for _, p := range []packets.ControlPacket{hello, subscribe} {
		if p.Write(c) != nil || c.skip() != nil {
			b.Fatal("the broker did not answer")
		}
	}
	return c
}

func (c bare) skip() error {
	_, _ = c.in.Discard(1)
	n, err := binary.ReadUvarint(c.in)
	if err == nil {
		_, err = io.CopyN(io.Discard, c.in, int64(n))
	}
	return err
}

// BenchmarkRoundTrip times state to input through Mosquitto, with 12 states
// and 4 inputs, taking turns with an echo that parses nothing.
func BenchmarkRoundTrip(b *testing.B) {
	m := mosquitto.Start(b, mosquitto.Options{})
	plant, echo := dialBare(b, m.Address, "u"), dialBare(b, m.Address, "echo")
	go func() {
		for answer := (bus.Message{Topic: "u", Payload: bus.AppendInput(nil, 1, twelve[:4])}); echo.skip() == nil; {
			publishTo(echo, answer)
		}
	}()
	reader, slots := bus.NewStateReader(sized(12, 4, 0)), make(chan *bus.Slot, 1)
	var (
		slot *bus.Slot
		out  []byte
	)
	slots <- connect(b, bus.Broker{URL: m.URL}, bus.Options{
		Subscribe: []string{"bus"},
		OnMessage: func(m bus.Message) { _ = reader.Handle(m) },
		OnIdle: func() {
			if slot == nil {
				slot = <-slots
			}
			s, _ := reader.Take()
			out = bus.AppendInput(out[:0], s.Seq, s.U)
			slot.Send(out)
		},
	}).Slot("u")
	times := map[string][]time.Duration{}
	for seq := uint64(0); b.Loop(); seq++ {
		payload := bus.AppendState(nil, seq, twelve, nil, twelve[:4])
		for _, topic := range []string{"echo", "bus"} {
			time.Sleep(time.Millisecond)
			began := time.Now()
			publishTo(plant, bus.Message{Topic: topic, Payload: payload})
			if err := plant.skip(); err != nil {
				b.Fatal(err)
			}
			times[topic] = append(times[topic], time.Since(began))
		}
	}
	for name, d := range times {
		slices.Sort(d)
		b.ReportMetric(float64(d[len(d)/2].Microseconds()), name+"-median-µs")
		b.ReportMetric(float64(d[len(d)*99/100].Microseconds()), name+"-p99-µs")
	}
}

func BenchmarkParseState(b *testing.B) {
	payload, x, u := bus.AppendState(nil, 1, twelve, nil, twelve[:4]), make([]float64, 12), make([]float64, 4)
	for b.Loop() {
		if _, _, err := bus.ParseState(payload, x, nil, u); err != nil {
			b.Fatal(err)
		}
	}
}
