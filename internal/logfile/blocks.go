package logfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
)

// blockSize is also the longest line, and the most that detection sees.
const blockSize = 256 << 10

// block is a run of whole lines and, once parsed, their good rows.
type block struct {
	buffer, text []byte
	firstLine    int

	rows     []stamp
	values   []float64
	bad      int
	firstBad string
	broken   bool // a sample is missing after the last good row
	err      error
	parsed   chan struct{}
}

// source cuts a stream into blocks.
type source struct {
	reader  io.Reader
	lineEnd byte
	rest    []byte // the start of a line that the last block cut off
	lines   int
	done    bool
}

func (s *source) fill(b *block) error {
	if b.buffer == nil {
		b.buffer, b.parsed = make([]byte, blockSize), make(chan struct{}, 1)
	}
	kept := copy(b.buffer, s.rest)
	n, err := io.ReadFull(s.reader, b.buffer[kept:])
	s.done = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if err != nil && !s.done {
		return err
	}
	b.text, b.firstLine = b.buffer[:kept+n], s.lines+1
	if s.lineEnd == 0 {
		if bytes.IndexByte(b.text[:min(len(b.text), 64)], 0) >= 0 {
			return errors.New("this is not a text file; unpack it, or save it as CSV")
		}
		if s.lineEnd = '\n'; bytes.Count(b.text, []byte("\r")) > 2*bytes.Count(b.text, []byte("\n"))+1 {
			s.lineEnd = '\r'
		}
	}
	if !s.done {
		whole := bytes.LastIndexByte(b.text, s.lineEnd) + 1
		if whole == 0 {
			return fmt.Errorf("line %d is longer than the limit of %d KiB", b.firstLine, blockSize>>10)
		}
		s.rest, b.text = append(s.rest[:0], b.text[whole:]...), b.text[:whole]
	}
	s.lines += bytes.Count(b.text, []byte{s.lineEnd})
	return nil
}

// parseAll reads and parses first and the rest of the source, a few blocks ahead,
// and passes each block to take in the file's order.
func parseAll(ctx context.Context, s *source, l *layout, first *block, take func(*block)) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	ahead := 2 * min(runtime.GOMAXPROCS(0), 8)
	ordered, spare := make(chan *block, ahead), make(chan *block, ahead)
	defer close(spare)
	for range ahead - 1 {
		spare <- new(block)
	}
	var unreadable error
	workers.Go(func() {
		defer close(ordered)
		for b := first; unreadable == nil; {
			filled := b
			workers.Go(func() {
				l.parse(filled)
				filled.parsed <- struct{}{}
			})
			ordered <- filled
			if b = <-spare; b == nil || s.done {
				return
			}
			unreadable = s.fill(b)
		}
	})
	for b := range ordered {
		<-b.parsed
		if err := cmp.Or(ctx.Err(), b.err); err != nil {
			return err
		}
		take(b)
		spare <- b
	}
	return unreadable
}
