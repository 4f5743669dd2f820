package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const day = 24 * 60 * 60 // seconds

// clock reads a time column.
type clock struct {
	spellings []string // layouts for time.Parse; none when the column holds numbers
	mark      byte
	timeOfDay bool    // only the time since midnight is known
	unit      float64 // in seconds; 0 when not stated
	usual     float64 // the median step between stamps that differ
	coarse    bool    // most rows repeat the stamp before them
}

var units = map[string]float64{
	"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "millis": 1e-3, "s": 1, "sec": 1, "secs": 1, "seconds": 1,
	"min": 60, "minutes": 60, "h": 3600, "hours": 3600, "d": day, "days": day,
}

// Day-first and month-first spellings of one form share an entry.
var dateSpellings = [][]string{
	{"2006-1-2"}, {"2006/1/2"}, {"2.1.2006"}, {"2.1.06"}, {"2 Jan 2006"}, {"2-Jan-2006"}, {"2 January 2006"}, {"Jan 2, 2006"}, {"Jan 2 2006"},
	{"2/1/2006", "1/2/2006"}, {"2/1/06", "1/2/06"}, {"2-1-2006", "1-2-2006"}, {""},
}

// time.Parse accepts a fraction after any seconds field.
var timeSpellings = []string{"15:04:05", "15:04:05Z07:00", "15:04:05Z0700", "15:04:05Z07", "15:04:05 Z0700", "15:04:05 MST", "3:04:05 PM", "15:04", "3:04 PM", ""}

func (c *clock) read(cell []byte) (float64, error) {
	if c.spellings == nil {
		return number(cell, c.mark)
	}
	for _, spelling := range c.spellings {
		if t, err := time.ParseInLocation(spelling, text(cell), time.UTC); err == nil {
			return float64(t.Unix()) + float64(t.Nanosecond())/1e9, nil
		}
	}
	return 0, errNotTime
}

// step returns the time from one stamp to the next.
func (c *clock) step(from, to float64) float64 {
	if c.timeOfDay {
		return math.Remainder(to-from, day)
	}
	return to - from
}

// follows reports whether a step leads to the very next sample.
func (c *clock) follows(step float64) bool {
	return step < 1.5*c.usual && (step > 0.5*c.usual || c.coarse && step == 0)
}

// recognise returns the clock that can read cell, or nil.
func recognise(cell []byte, mark byte) *clock {
	if isNumber(cell) {
		return &clock{mark: mark}
	}
	for _, dates := range dateSpellings {
		for _, joint := range []string{"T", " ", ", ", ""} {
			for _, hours := range timeSpellings {
				if (joint == "") != (dates[0] == "" || hours == "") {
					continue
				}
				// Which of 03/04 is the month does not matter to the step between two times of day.
				c := &clock{unit: 1, timeOfDay: len(dates) > 1 || dates[0] == ""}
				for _, date := range dates {
					c.spellings = append(c.spellings, date+joint+hours)
				}
				if hours == "15:04:05Z07:00" && joint == "T" && !c.timeOfDay {
					c.spellings = slices.Insert(c.spellings, 0, time.RFC3339) // time.Parse has a fast path for it
				}
				if _, err := c.read(cell); err == nil && len(cell) > 0 {
					return c
				}
			}
		}
	}
	return nil
}

// findClock finds the columns that show gaps: a time, and a count of samples.
func (l *layout) findClock(x index, chosen string, rows [][][]byte) error {
	if chosen == "none" {
		return nil
	}
	if chosen == "" {
		if counter := l.spare(x, "tick", "seq"); counter != "" {
			_, err := l.claim(x, counter, countColumn, "--time ")
			l.counted = err == nil
		}
		chosen = l.spare(x, "time", "timestamp", "datetime", "date/time", "t", "time_s", "time_ms", "seconds", "millis", "elapsed", "date")
	}
	if chosen == "" {
		return nil
	}
	column, err := l.claim(x, chosen, timeColumn, "--time ")
	if err != nil {
		return err
	}
	var cells [][]byte
	for _, row := range rows {
		if column < len(row) && len(row[column]) > 0 {
			cells = append(cells, row[column])
		}
	}
	if l.clock, err = newClock(cells, l.mark); err != nil {
		return fmt.Errorf("time column %s %w. Choose another with --time COLUMN, or --time none", l.header.label(column), err)
	}
	if column < len(l.header) {
		name, unit := splitUnit(strings.ToLower(l.header[column]))
		l.clock.unit = cmp.Or(l.clock.unit, units[unit], units[name[strings.LastIndexAny(name, "_ ")+1:]])
	}
	return nil
}

func newClock(cells [][]byte, mark byte) (*clock, error) {
	var c *clock
	for _, cell := range cells[:min(len(cells), 10)] {
		if c = recognise(cell, mark); c != nil {
			break
		}
	}
	if c == nil {
		return nil, fmt.Errorf("holds %.40q, which is neither a number nor a time such as 2027-03-04 08:15:00", slices.Concat(cells[:min(len(cells), 1)]...))
	}
	var forward []float64
	last, backward, repeated := math.NaN(), 0, 0
	for _, cell := range cells {
		now, err := c.read(cell)
		if errors.Is(err, errAmbiguous) {
			return nil, fmt.Errorf("holds %q, which %w", cell, err)
		} else if err != nil {
			continue
		}
		switch step := c.step(last, now); {
		case step > 0:
			forward = append(forward, step)
		case step < 0:
			backward++
		case step == 0:
			repeated++
		}
		last = now
	}
	switch {
	case backward > len(forward):
		return nil, errors.New("runs backwards: sort the rows, oldest first")
	case len(forward) == 0 && repeated > 0:
		return nil, errors.New("does not advance")
	case len(forward) > 0:
		slices.Sort(forward)
		c.usual, c.coarse = forward[(len(forward)-1)/2], repeated >= len(forward)
	}
	return c, nil
}
