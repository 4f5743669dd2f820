package logfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// sampleLines is how many lines settle the layout.
const sampleLines = 400

// layout is how a file is written. Parsing does not change it.
type layout struct {
	lineEnd, separator byte
	mark               byte // decimal; 0 while no number has shown it
	header             header
	fewest, most       int // cells in a sound row
	signals            int
	roles              []int // for each column
	clock              *clock
	counted            bool // a column numbers the samples

	dataOffset, dataLine int
}

// sample is the start of a file, split by one separator.
type sample struct {
	lines     [][]byte
	cells     [][][]byte // nil for lines that hold no data
	separator byte
	width     int // the commonest count of cells
	score     int // bytes in the numbers and times of rows of that width
	header    int // the header's line, or −1
	named     int // wanted names that it has
	data      int // the first line of data
}

var timeLike = regexp.MustCompile(`^(\d+[-/. ]\w+[-/. ]\d+[T ]?)?(\d+:\d\d[\w:.+ -]*)?$`)

func newSample(lines [][]byte, separator byte, names []string) sample {
	s := sample{lines: lines, separator: separator, cells: make([][][]byte, len(lines))}
	scores := map[int]int{}
	for i, line := range lines {
		if isRemark(line) {
			continue
		}
		cells, score := split(line, separator), 0
		for _, cell := range cells {
			if isNumber(cell) || bytes.ContainsAny(cell, "-/.:") && timeLike.Match(cell) {
				score += len(cell) - bytes.Count(cell, []byte(" "))
			}
		}
		if score > 0 {
			s.cells[i] = cells
			scores[len(cells)] += score
		}
	}
	for _, width := range slices.Sorted(maps.Keys(scores)) {
		if scores[width] >= s.score {
			s.width, s.score = width, scores[width]
		}
	}
	switch {
	case s.width < 2: // "1,5" is two cells rather than one
		s.score = min(s.score, 1)
	case separator == blanks: // dates and remarks hold spaces too
		s.score -= s.score / 5
	}
	s.findHeader(names)
	return s
}

func detect(head []byte, lineEnd byte, signals []string, opts Options) (*layout, error) {
	for _, name := range slices.Sorted(maps.Keys(opts.Columns)) {
		if !slices.Contains(signals, name) {
			return nil, fmt.Errorf("--column names %q, but the signals are %s", name, strings.Join(signals, ", "))
		}
	}
	if len(bytes.TrimSpace(head)) == 0 {
		return nil, errors.New("the file is empty")
	}
	lines := bytes.SplitAfterN(head, []byte{lineEnd}, sampleLines+1)
	lines = lines[:min(len(lines), sampleLines)]
	wanted := make([]string, len(signals))
	for i, name := range signals {
		wanted[i] = cmp.Or(opts.Columns[name], name)
	}
	names := slices.DeleteFunc(slices.Clone(wanted), isColumnNumber)
	var best sample
	for _, separator := range []byte{'\t', ';', '|', ',', blanks} {
		if s := newSample(lines, separator, names); cmp.Or(min(s.named, 1)-min(best.named, 1), s.score-best.score) > 0 {
			best = s
		}
	}
	if best.score == 0 {
		filled := slices.DeleteFunc(lines, func(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 })
		return nil, fmt.Errorf("no rows of plain numbers; the last line tried is %.60q", bytes.TrimSpace(bytes.Join(filled[max(len(filled)-1, 0):], nil)))
	}
	l, err := best.layout(lineEnd, signals, wanted, opts)
	if err != nil && best.separator == '\t' { // tabs may only be lining the columns up
		if aligned, alignedErr := newSample(lines, blanks, names).layout(lineEnd, signals, wanted, opts); alignedErr == nil {
			return aligned, nil
		}
	}
	return l, err
}

// findHeader takes the line above the data that has the most wanted names, then the most names.
func (s *sample) findHeader(wanted []string) {
	numbers := func(cells [][]byte) (n int) {
		for _, cell := range cells {
			if isNumber(cell) {
				n++
			}
		}
		return n
	}
	richest := 0
	for _, cells := range s.cells {
		if len(cells) == s.width {
			richest = max(richest, numbers(cells))
		}
	}
	// Notes such as "Rate,10" may stand above the header, so the search runs to the first full row.
	full := slices.IndexFunc(s.cells, func(cells [][]byte) bool { return len(cells) >= s.width && numbers(cells) >= richest })
	at, mostWanted, mostNames := -1, 0, s.width/2
	for i, line := range s.lines[:max(full, 0)] {
		h, found := readHeader(line, s.separator), 0
		x := h.index()
		for _, name := range wanted {
			found += min(len(x.find(name)), 1)
		}
		names := len(slices.DeleteFunc(h, func(name string) bool { return name == "" }))
		if s.cells[i] != nil && (found == 0 || isRemark(line)) {
			continue
		}
		if cmp.Or(found-mostWanted, s.fit(names)-s.fit(mostNames)) > 0 {
			at, mostWanted, mostNames = i, found, names
		}
	}
	data := at + 1
	for data < full && (s.cells[data] == nil || at < 0 && len(s.cells[data]) < s.width) {
		data++ // units, rules and titles
	}
	s.header, s.named, s.data = at, mostWanted, data
}

// fit is highest for a line with one name for each column.
func (s sample) fit(names int) int {
	if names == s.width {
		return names + 1
	}
	return min(names, s.width)
}

func (s sample) layout(lineEnd byte, signals, wanted []string, opts Options) (*layout, error) {
	at, data := s.header, s.data
	l := &layout{lineEnd: lineEnd, separator: s.separator, signals: len(signals), fewest: s.width, most: s.width, dataLine: data + 1}
	for _, line := range s.lines[:data] {
		l.dataOffset += len(line)
	}
	if at >= 0 {
		if err := l.adopt(s.lines[at], slices.ContainsFunc(wanted, func(name string) bool { return !isColumnNumber(name) })); err != nil {
			return nil, fmt.Errorf("line %d: %w", at+1, err)
		}
	}
	rows := s.cells[data:]
	switch opts.Decimal {
	case "":
		l.mark = decimalMark(rows, s.separator)
	case "point":
		l.mark = '.'
	case "comma":
		l.mark = ','
	default:
		return nil, fmt.Errorf("--decimal is point or comma, not %q", opts.Decimal)
	}

	x := l.header.index()
	l.roles = slices.Repeat([]int{unused}, l.most)
	for i, name := range signals {
		if _, err := l.claim(x, wanted[i], i, "--column "+name+"="); err != nil {
			return nil, err
		}
	}
	return l, l.findClock(x, opts.Time, rows)
}

// adopt takes line as the header, if its names line up with the columns.
func (l *layout) adopt(line []byte, needed bool) error {
	h := readHeader(line, l.separator)
	if l.separator == blanks && len(h) > l.most { // names with spaces in them
		h = readHeader(wideGap.ReplaceAll(bytes.TrimSpace(line), []byte("\t")), '\t')
	}
	switch {
	case len(h) == l.most, len(h) > l.most && l.separator != blanks:
		l.header, l.most = h, len(h)
	case needed || l.separator == ',':
		return fmt.Errorf("the header has %d names, but the rows have %d cells. Name every column, and quote cells that hold the separator (such as decimal commas)", len(h), l.most)
	}
	return nil
}

var wideGap = regexp.MustCompile(`\s{2,}`)
