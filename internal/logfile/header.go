package logfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// header holds the columns' names; it is empty when the file has none.
type header []string

var (
	unitSuffix  = regexp.MustCompile(`\s*(?:\(([^()]*)\)|\[([^\[\]]*)\]|\s/\s*(\S+))$`)
	punctuation = strings.NewReplacer(" ", "", "_", "", "-", "", ".", "", "'", "", "\u00a0", "")
)

func loosely(name string) string { return punctuation.Replace(strings.ToLower(name)) }

// splitUnit takes "Time (s)" apart.
func splitUnit(name string) (bare, unit string) {
	match := unitSuffix.FindStringSubmatch(name)
	if match == nil {
		return name, ""
	}
	return strings.TrimSuffix(name, match[0]), match[1] + match[2] + match[3]
}

func readHeader(line []byte, separator byte) header {
	var h header
	for _, cell := range split([]byte(strings.TrimLeft(string(line), "#% ")), separator) {
		name := strings.ReplaceAll(string(cell), `""`, `"`)
		if bare, unit := splitUnit(name); separator == blanks && len(h) > 0 && bare == "" && unit != "" {
			h[len(h)-1] += " " + name
			continue
		}
		h = append(h, name)
	}
	return h
}

// index finds columns by name: as spelt, then in any case and spacing, then without the unit.
type index [3]map[string][]int

func (h header) index() index {
	x := index{{}, {}, {}}
	for i, name := range h {
		bare, _ := splitUnit(name)
		for level, key := range [...]string{name, loosely(name), loosely(bare)} {
			x[level][key] = append(x[level][key], i)
		}
	}
	return x
}

// find returns the columns that match name most closely.
func (x index) find(name string) []int {
	for level, key := range [...]string{name, loosely(name), loosely(name)} {
		if found := x[level][key]; key != "" && found != nil {
			return found
		}
	}
	return nil
}

func (h header) label(column int) string {
	if column < len(h) && h[column] != "" {
		return fmt.Sprintf("%d %.40q", column+1, h[column])
	}
	return strconv.Itoa(column + 1)
}

func (h header) describe(width int) string {
	const shown = 40
	if len(h) == 0 {
		return fmt.Sprintf("the file has %d columns and no header", width)
	}
	var labels []string
	for i := range min(len(h), shown) {
		labels = append(labels, h.label(i))
	}
	if len(h) > shown {
		labels = append(labels, fmt.Sprintf("and %d more", len(h)-shown))
	}
	return "the columns are " + strings.Join(labels, ", ")
}

func isColumnNumber(wanted string) bool {
	_, err := strconv.Atoi(wanted)
	return err == nil
}

// claim gives a role to the column with the given header or number. option is
// how the user would choose another.
func (l *layout) claim(x index, wanted string, role int, option string) (int, error) {
	found := x.find(strings.TrimSpace(wanted))
	if n, err := strconv.Atoi(wanted); err == nil {
		if found = nil; n >= 1 && n <= l.most {
			found = []int{n - 1}
		}
	}
	switch {
	case len(found) == 0:
		return 0, fmt.Errorf("no column %q: %s. Choose one by header or number with %sCOLUMN", wanted, l.header.describe(l.most), option)
	case len(found) > 1:
		return 0, fmt.Errorf("%q could be column %s or %s. Choose one by number with %sCOLUMN", wanted, l.header.label(found[0]), l.header.label(found[1]), option)
	case l.roles[found[0]] != unused:
		return 0, fmt.Errorf("column %s is wanted twice. Choose another with %sCOLUMN", l.header.label(found[0]), option)
	}
	l.roles[found[0]], l.fewest = role, max(l.fewest, found[0]+1)
	return found[0], nil
}

// spare returns the number of an unused column with the first of the names that has one, or "".
func (l *layout) spare(x index, names ...string) string {
	for _, name := range names {
		found := x.find(name)
		// T is more often a temperature.
		if i := slices.IndexFunc(found, func(i int) bool { return l.roles[i] == unused && (name != "t" || l.header[i][0] == 't') }); i >= 0 {
			return strconv.Itoa(found[i] + 1)
		}
	}
	return ""
}
