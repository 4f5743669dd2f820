package config

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Error is a fault in a config file.
type Error struct {
	File  string
	Line  int    // 0 if the fault has no place in the file
	Path  string // the key, such as "states[0].valid"; may be empty
	Cause string
}

func (e *Error) Error() string {
	text := e.File
	if e.Line > 0 {
		text += ":" + strconv.Itoa(e.Line)
	}
	if e.Path != "" {
		text += ": " + e.Path
	}
	// The file's own text must not steer the terminal.
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text+": "+e.Cause)
}

func errorAt(line int, path, format string, args ...any) error {
	return &Error{Line: line, Path: path, Cause: fmt.Sprintf(format, args...)}
}
