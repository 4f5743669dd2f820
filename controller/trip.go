package controller

import "errors"

// checkTrip acts on a state outside its trip limits: first the fallback gain
// gets a few ticks, if there is one with feedback, and then the safe output latches.
func (c *Controller) checkTrip(y []float64) {
	m := &c.m
	if m.Tripped != "" || m.Mode == Observe || m.Mode == Safe {
		m.TripAge = 0
		return
	}
	for _, i := range c.tripped {
		if inside(y[i], c.cfg.States[i].Trip) {
			continue
		}
		grace := m.Mode == Auto && m.TripAge < or(c.cfg.TripGrace, defaultTripGrace)
		if m.TripAge == 0 && m.Mode == Auto {
			g := c.fallback()
			feedback := g != nil && g.Source != SourceNone
			if feedback || c.onTrial() {
				c.rollBack("the signal passed its trip limit", i)
			}
			grace = grace && feedback
		}
		if m.TripAge++; !grace {
			m.Tripped, m.TripAge = c.cfg.States[i].Name, 0
			c.emit(Event{Kind: EventTrip, Level: Alarm, Signal: m.Tripped, Value: y[i],
				Reason: "the signal is outside its trip limits; the safe output is latched until an operator clears it"})
		}
		return
	}
	m.TripAge = 0
}

func (c *Controller) clearTrip() error {
	if c.m.Tripped == "" {
		return errors.New("the loop is not tripped")
	}
	c.m.Tripped = ""
	// Whatever was set by hand before the trip is not sent again.
	copy(c.m.Manual, c.m.Last)
	return nil
}
