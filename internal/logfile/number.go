package logfile

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unsafe"
)

// No sensor reads this much, and squares of larger numbers overflow sums.
const largest = 1e100

var (
	errNotNumber = errors.New("is not a number")
	errTooLarge  = errors.New("is too large")
	errAmbiguous = errors.New("could have a decimal mark or a thousands mark; say which the file has with --decimal point or --decimal comma")
)

// text views bytes as a string, for a call that does not keep it.
func text(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// scanNumber reads the plain decimal number at the start of s, and returns its
// length, or 0 if there is none. It finds the cell's end in the same pass, which
// strconv cannot, and gives the same value as strconv.
func scanNumber(s []byte, mark byte) (value float64, n int) {
	negative := len(s) > 0 && s[0] == '-'
	if negative || len(s) > 0 && s[0] == '+' {
		n++
	}
	start := n
	var mantissa uint64
	for ; n < len(s) && s[n]-'0' <= 9; n++ {
		mantissa = mantissa*10 + uint64(s[n]-'0')
	}
	digits, exponent := n-start, 0
	if n < len(s) && s[n] == mark {
		n++
		start = n
		for ; n < len(s) && s[n]-'0' <= 9; n++ {
			mantissa = mantissa*10 + uint64(s[n]-'0')
		}
		digits, exponent = digits+n-start, start-n
	}
	if digits == 0 {
		return 0, 0
	}
	if n < len(s) && s[n]|0x20 == 'e' {
		power, length := scanExponent(s[n:])
		exponent, n = exponent+power, n+length
	}
	// Up to 15 digits and 10²² are exact in a float64, so one operation rounds correctly.
	if digits > 15 || exponent < -22 || exponent > 22 {
		spelt := text(s[:n])
		if mark != '.' {
			spelt = strings.Replace(spelt, ",", ".", 1)
		}
		value, _ = strconv.ParseFloat(spelt, 64) // out of range gives ±Inf, which callers refuse
		return value, n
	}
	if value = float64(int64(mantissa)); exponent < 0 {
		value /= exactPowers[-exponent]
	} else {
		value *= exactPowers[exponent]
	}
	var sign uint64 // set without a branch, which random signs would defeat
	if negative {
		sign = 1 << 63
	}
	return math.Float64frombits(math.Float64bits(value) | sign), n
}

var exactPowers = func() (powers [23]float64) {
	for i := range powers {
		powers[i] = math.Pow10(i)
	}
	return powers
}()

func scanExponent(s []byte) (power, n int) {
	start := 1
	if len(s) > 1 && (s[1] == '-' || s[1] == '+') {
		start++
	}
	for n = start; n < len(s) && s[n]-'0' <= 9; n++ {
		power = min(power*10+int(s[n]-'0'), 1<<24)
	}
	switch {
	case n == start:
		return 0, 0
	case s[1] == '-':
		return -power, n
	}
	return power, n
}

var (
	typography = strings.NewReplacer("−", "-", "\u00a0", "'", "\u202f", "'", "’", "'")
	ungroup    = map[byte]*strings.Replacer{'.': strings.NewReplacer(",", "", "'", ""), ',': strings.NewReplacer(".", "", "'", "")}
	grouped    = map[byte]*regexp.Regexp{
		'.': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,']\d{3})+(\.\d*)?$`),
		',': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([.']\d{3})+(,\d*)?$`),
	}
)

// withMark reads a whole cell, which may have thousands marks, given its decimal mark.
func withMark(cell []byte, mark byte) (float64, bool) {
	if value, n := scanNumber(cell, mark); n == len(cell) {
		return value, n > 0
	}
	spelt := typography.Replace(string(cell))
	if grouped[mark].MatchString(spelt) {
		spelt = ungroup[mark].Replace(spelt)
	}
	value, n := scanNumber([]byte(spelt), mark)
	return value, n == len(spelt)
}

// number reads a cell. With mark 0, the cell itself must show its decimal mark.
func number(cell []byte, mark byte) (float64, error) {
	for i, word := range [...]string{"off", "on", "false", "true"} {
		if bytes.EqualFold(cell, []byte(word)) {
			return float64(i % 2), nil
		}
	}
	var value float64
	var ok bool
	if mark != 0 {
		value, ok = withMark(cell, mark)
	} else if value, ok = withMark(cell, ','); !ok {
		value, ok = withMark(cell, '.')
	} else if other, both := withMark(cell, '.'); both && other != value {
		return 0, errAmbiguous
	}
	switch {
	case !ok:
		return 0, errNotNumber
	case math.Abs(value) > largest:
		return 0, errTooLarge
	}
	return value, nil
}

func isNumber(cell []byte) bool {
	_, err := number(cell, 0)
	return !errors.Is(err, errNotNumber)
}

// decimalMark returns the mark that most of the cells prove, or 0 if none does.
func decimalMark(rows [][][]byte, separator byte) byte {
	points, commas, anyPoint, anyComma := 0, 0, false, false
	for _, row := range rows {
		for _, cell := range row {
			_, point := withMark(cell, '.')
			_, comma := withMark(cell, ',')
			switch {
			case point && !comma:
				points++
			case comma && !point:
				commas++
			case point && bytes.IndexByte(cell, '.') >= 0:
				anyPoint = true
			case point && bytes.IndexByte(cell, ',') >= 0:
				anyComma = true
			}
		}
	}
	switch {
	case commas > points:
		return ','
	case points > 0, anyPoint && separator != ';': // loggers write 21.500; semicolons come with decimal commas
		return '.'
	case separator == ',' && !anyComma: // whole numbers or empty cells so far
		return '.'
	}
	return 0
}
