package logfile

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Options say what the file itself cannot.
type Options struct {
	Columns map[string]string // signal → header or number from 1; default: the signal's name
	Time    string            // header or number of the time column, or "none"; default: found by its name
	Decimal string            // "point" or "comma"; default: found from the numbers
	Tick    time.Duration     // the loop's tick, if known: tells the unit of a bare time column
}

// Row is one sample.
type Row struct {
	Line   int
	Values []float64 // in the order of the wanted signals; finite; valid only during the call
	Gap    bool      // not one period after the row before; true for the first row
}

// Summary describes what was read.
type Summary struct {
	Rows     int    // handed over
	BadRows  int    // left out
	Gaps     int    // breaks between good rows, from bad rows or jumps in time
	FirstBad string // such as `line 7: column "temp" holds "n/a", which is not a number`

	Period      time.Duration // mean step between rows outside gaps; 0 without a time column
	UnitAssumed bool          // nothing gave the time column's unit, so Period takes it as seconds
	CoarseTime  bool          // several rows share a time stamp, so short gaps cannot be seen
}

// ReadFile is Read on the file at path.
func ReadFile(ctx context.Context, path string, signals []string, opts Options, each func(Row)) (Summary, error) {
	file, err := os.Open(path)
	if err != nil {
		return Summary{}, err
	}
	defer file.Close()
	summary, err := Read(ctx, file, signals, opts, each)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return summary, err
}

// Read calls each, on the caller's goroutine, with every good row of the wanted
// signals. A log without a good row is an error.
func Read(ctx context.Context, r io.Reader, signals []string, opts Options, each func(Row)) (Summary, error) {
	text := &source{reader: transform.NewReader(bufio.NewReaderSize(r, blockSize/4), unicode.BOMOverride(transform.Nop))}
	first := new(block)
	if err := text.fill(first); err != nil {
		return Summary{}, err
	}
	l, err := detect(first.text, text.lineEnd, signals, opts)
	if err != nil {
		return Summary{}, err
	}
	first.text, first.firstLine = first.text[l.dataOffset:], l.dataLine

	s := &sequencer{layout: l, each: each}
	if err := parseAll(ctx, text, l, first, s.take); err != nil {
		return s.summary, err
	}
	if s.summary.Rows == 0 {
		return s.summary, fmt.Errorf("no usable rows: %s", cmp.Or(s.summary.FirstBad, "there is nothing below the header"))
	}
	return s.finish(opts.Tick), nil
}
