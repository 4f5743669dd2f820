package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
)

// stamp places a good row in the file and in time.
type stamp struct {
	line        int
	time, count float64
	broken      bool // a sample is missing just before it
}

// What a column is for, if not a signal's index.
const (
	unused = -1 - iota
	timeColumn
	countColumn
)

var (
	errEmptyRow = errors.New("empty row")
	errTotal    = errors.New("it is a summary, not a sample")
	errNotTime  = errors.New("is not a time like those above it")
)

// rowFault is cheap to make, since only the first in a block is put into words.
type rowFault struct {
	cause  error // nil when the count of cells is wrong
	column int
	cell   []byte
}

func (l *layout) describe(f rowFault, line int) string {
	switch {
	case f.cause == nil:
		return fmt.Sprintf("line %d: it has %d cells, where other rows have %d", line, f.column, l.fewest)
	case errors.Is(f.cause, errTotal):
		return fmt.Sprintf("line %d: %v", line, f.cause)
	case len(f.cell) == 0:
		return fmt.Sprintf("line %d: column %s is empty", line, l.header.label(f.column))
	}
	return fmt.Sprintf("line %d: column %s holds %.40q, which %v", line, l.header.label(f.column), f.cell, f.cause)
}

func (l *layout) parse(b *block) {
	b.rows, b.values, b.bad, b.firstBad, b.broken = b.rows[:0], b.values[:0], 0, "", false
	values := make([]float64, l.signals)
	for rest, number := b.text, b.firstLine; len(rest) > 0; number++ {
		line := rest
		if end := bytes.IndexByte(rest, l.lineEnd); end >= 0 {
			line = rest[:end]
		}
		rest = rest[min(len(line)+1, len(rest)):]
		if line = bytes.TrimSuffix(line, []byte("\r")); isRemark(line) {
			continue
		}
		row := stamp{line: number, broken: b.broken}
		fault, ok := l.parseRow(line, values, &row)
		b.broken = !ok
		switch {
		case ok:
			b.rows, b.values = append(b.rows, row), append(b.values, values...)
		case errors.Is(fault.cause, errAmbiguous):
			b.err = errors.New(l.describe(fault, number))
			return
		case errors.Is(fault.cause, errEmptyRow):
			// Bare separators are a lost sample or a spreadsheet's empty row. Only a time column can tell.
			b.broken = row.broken || l.clock == nil
		default:
			if b.bad++; b.bad == 1 {
				b.firstBad = l.describe(fault, number)
			}
		}
	}
}

func (l *layout) parseRow(line []byte, values []float64, row *stamp) (fault rowFault, ok bool) {
	cells, filled, mark := 0, 0, l.mark
	if mark == 0 || mark == l.separator {
		mark = l.lineEnd // never in a line, so only whole numbers take the short way
	}
	for i := 0; i <= len(line); i, cells = i+1, cells+1 {
		i = skipPadding(line, i, l.separator)
		if i == len(line) && l.separator == blanks {
			break
		}
		role := unused
		if cells < len(l.roles) {
			role = l.roles[cells]
		}
		if role >= 0 { // nearly every wanted cell is a plain number
			value, n := scanNumber(line[i:], mark)
			if end := i + n; n > 0 && math.Abs(value) <= largest && (end == len(line) || line[end] == l.separator) {
				values[role], i, filled = value, end, cells+1
				continue
			}
		}
		var cell []byte
		if cell, i = cellAt(line, i, l.separator); len(cell) > 0 {
			filled = cells + 1
		}
		var err error
		switch {
		case cells == 0 && isTotal(cell):
			err = errTotal
		case role == timeColumn:
			row.time, err = l.clock.read(cell)
		case role == countColumn:
			row.count, err = number(cell, '.')
		case role >= 0:
			values[role], err = number(cell, l.mark)
		}
		if err != nil && fault.cause == nil {
			fault = rowFault{err, cells, cell}
		}
	}
	switch {
	case filled == 0:
		return rowFault{cause: errEmptyRow}, false
	case filled > l.most:
		return rowFault{column: filled}, false
	case cells < l.fewest:
		return rowFault{column: cells}, false
	}
	return fault, fault.cause == nil
}
