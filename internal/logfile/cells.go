package logfile

import "bytes"

// blanks, as a separator, stands for any run of spaces and tabs.
const blanks = ' '

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

// skipPadding returns the index of the first byte from i on that belongs to a cell or ends one.
func skipPadding(line []byte, i int, separator byte) int {
	for i < len(line) && isBlank(line[i]) && (line[i] != separator || separator == blanks) {
		i++
	}
	return i
}

// cellAt returns the cell that starts at i, without padding or quotes, and the
// index of the separator that ends it, or len(line).
func cellAt(line []byte, i int, separator byte) (cell []byte, end int) {
	end = i
	quoted := i < len(line) && line[i] == '"'
	if quoted {
		for inside := false; end < len(line) && (inside || line[end] == '"'); end++ {
			inside = inside != (line[end] == '"')
		}
	}
	if separator == blanks {
		for end < len(line) && !isBlank(line[end]) {
			end++
		}
	} else if n := bytes.IndexByte(line[end:], separator); n >= 0 {
		end += n
	} else {
		end = len(line)
	}
	cell = bytes.TrimSpace(line[i:end])
	if quoted && len(cell) > 1 && cell[len(cell)-1] == '"' {
		cell = bytes.TrimSpace(cell[1 : len(cell)-1])
	}
	return cell, end
}

// split returns a line's cells, without the empty ones at its end.
func split(line []byte, separator byte) [][]byte {
	var cells [][]byte
	filled := 0
	for i := 0; i < len(line); i++ {
		var cell []byte
		cell, i = cellAt(line, skipPadding(line, i, separator), separator)
		if cells = append(cells, cell); len(cell) > 0 {
			filled = len(cells)
		}
	}
	return cells[:filled]
}

// isRemark reports whether a line is blank, a comment or a Markdown fence.
func isRemark(line []byte) bool {
	if len(line) > 0 && line[0] >= '-' && line[0] <= '9' {
		return false
	}
	line = bytes.TrimSpace(line)
	if len(line) > 1 && line[0] == '#' && line[1] >= 'A' && line[1] <= 'Z' && bytes.ContainsAny(line[:min(len(line), 8)], "/!?") {
		return false // a spreadsheet's #N/A or #DIV/0!
	}
	return len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("```"))
}

// isTotal reports whether a row's first cell labels it as a spreadsheet's summary.
func isTotal(cell []byte) bool {
	if len(cell) == 0 || cell[0] < 'A' {
		return false
	}
	for _, label := range [...]string{"total", "totals", "sum", "mean", "average", "min", "max"} {
		if bytes.EqualFold(bytes.TrimSuffix(cell, []byte(":")), []byte(label)) {
			return true
		}
	}
	return false
}
