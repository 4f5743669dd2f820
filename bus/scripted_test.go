package bus_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"gainkeeper/bus"
)

// scripted is a broker that answers a subscription with the given code and
// then, in one write, with extra. It does what Mosquitto cannot be made to do.
func scripted(t *testing.T, code byte, extra []byte) bus.Broker {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	serve := func(conn net.Conn) {
		defer conn.Close()
		for {
			packet, err := packets.ReadPacket(conn)
			if err != nil {
				return
			}
			switch p := packet.(type) {
			case *packets.ConnectPacket:
				_ = packets.NewControlPacket(packets.Connack).Write(conn)
			case *packets.PingreqPacket:
				_ = packets.NewControlPacket(packets.Pingresp).Write(conn)
			case *packets.UnsubscribePacket:
				_, _ = conn.Write([]byte{packets.Unsuback << 4, 2, byte(p.MessageID >> 8), byte(p.MessageID)})
			case *packets.SubscribePacket:
				_, _ = conn.Write(slices.Concat([]byte{packets.Suback << 4, 3, byte(p.MessageID >> 8), byte(p.MessageID), code}, extra))
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(conn)
		}
	}()
	return bus.Broker{URL: "tcp://" + listener.Addr().String()}
}

func publishTo(w io.Writer, m bus.Message) {
	p := packets.NewControlPacket(packets.Publish).(*packets.PublishPacket)
	p.TopicName, p.Payload = m.Topic, m.Payload
	_ = p.Write(w)
}

func TestRefusedSubscriptionIsNamed(t *testing.T) {
	_, err := start(t, scripted(t, 0x80, nil), bus.Options{Subscribe: []string{"tele/oven/SENSOR"}}, patience)
	if !errors.Is(err, bus.ErrRefused) || !strings.Contains(err.Error(), `"tele/oven/SENSOR"`) {
		t.Fatalf("got %v", err)
	}
}

func TestOnlyTheNewestOfABurstIsAnswered(t *testing.T) {
	var burst bytes.Buffer
	for seq := range uint64(50) {
		m := state(seq + 1)
		m.Payload = append(m.Payload, bytes.Repeat([]byte(" "), 200)...) // more than one parser buffer in all
		publishTo(&burst, m)
	}
	reader, answers := bus.NewStateReader(sized(2, 1, 0)), new(record)
	connect(t, scripted(t, 0, burst.Bytes()), bus.Options{
		Subscribe: []string{"s"},
		OnMessage: func(m bus.Message) { _ = reader.Handle(m) },
		OnIdle: func() {
			if s, ok := reader.Take(); ok {
				answers.add(fmt.Sprintf("seq %d, skipped %d", s.Seq, s.Skipped))
			}
		},
	})
	answers.await(t, "seq 50")
	if got := answers.all(); !slices.Equal(got, []string{"seq 50, skipped 49"}) {
		t.Errorf("answered %q", got)
	}
}

func TestMalformedPacketEndsTheConnection(t *testing.T) {
	for _, packet := range [][]byte{{0x30, 1, 0}, {0x30, 3, 0, 9, 'a'}, {0x30, 0xff, 0xff, 0xff, 0xff, 1}, {0x32, 5, 0, 1, 'a', 0, 1}} {
		heard, failures := new(record), new(record)
		c, _ := start(t, scripted(t, 0, packet), bus.Options{Subscribe: []string{"a"}, OnMessage: heard.message, OnDown: failures.failure}, 0)
		failures.await(t, "does not speak MQTT")
		if _ = c.Close(0); len(heard.all()) > 0 {
			t.Errorf("% x was delivered as %q", packet, heard.all())
		}
	}
}
