package journal

import (
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gainkeeper/controller"
)

func TestTicksSurvivePacking(t *testing.T) {
	// Few distinct values, so that vectors often equal what the codec expects.
	value := rapid.SampledFrom([]float64{0, math.Copysign(0, -1), 1.5, math.NaN(), math.Inf(1)})
	vector := rapid.SliceOfN(value, 0, 2)
	rapid.Check(t, func(t *rapid.T) {
		var writing, reading codec
		var packed block
		for range 20 {
			want := controller.Record{
				Sample: controller.Sample{Seq: rapid.Int64().Draw(t, "seq"), Y: vector.Draw(t, "y"), D: vector.Draw(t, "d"), Applied: vector.Draw(t, "applied")},
				Tick:   rapid.Int64().Draw(t, "tick"), U: vector.Draw(t, "u"), Previous: vector.Draw(t, "previous"), Setpoints: vector.Draw(t, "setpoints"),
				Mode: rapid.SampledFrom(modes[:]).Draw(t, "mode"), Cost: value.Draw(t, "cost"), Probing: value.Draw(t, "probing"),
				Saturated: rapid.Uint16().Draw(t, "saturated"), Rollbacks: rapid.Int().Draw(t, "rollbacks"),
			}
			for _, flag := range []*bool{&want.Valid, &want.Send, &want.Usable, &want.Linked, &want.Ignored, &want.Seeking, &want.Ready, &want.Waiting} {
				*flag = rapid.Bool().Draw(t, "flag")
			}
			text, version := fmt.Sprint(want), rapid.IntRange(0, 1000).Draw(t, "version")
			want.Gain = &controller.Gain{Version: version}
			at := time.UnixMicro(rapid.Int64Range(0, 1<<55).Draw(t, "time"))
			packed.data = writing.append(nil, at, &want)
			err := reading.next(&packed)
			if got := reading.last; err != nil || len(packed.data) > 0 || fmt.Sprint(got.Record) != text || got.GainVersion != version || !got.Time.Equal(at) {
				t.Fatalf("got %v (%v), want %v", got, err, text)
			}
		}
	})
}

func FuzzBlock(f *testing.F) {
	run := &Run{Config: loopConfig(1)}
	one := []float64{1}
	f.Add(new(codec).append(nil, epoch, &controller.Record{
		Sample: controller.Sample{Y: one}, U: one, Previous: one, Setpoints: one, Usable: true, Gain: &controller.Gain{},
	}))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = decode(kindTicks, data, run, new(codec), func(e Entry) bool {
			if len(e.Tick.U) != 1 || e.Tick.Usable && len(e.Tick.Y) != 1 {
				t.Errorf("a tick of the wrong size: %+v", e.Tick)
			}
			return true
		})
	})
}
