package config

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a file. The largest loop fits with every matrix at full precision.
const (
	MaxSize   = 1 << 20
	maxDepth  = 16
	maxKeys   = 10_000
	maxKey    = 64
	maxValues = 100_000 // with aliases expanded
)

// No-break spaces come with text pasted from a web page.
var whiteSpace = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")

// parseYAML returns the file's one document.
func parseYAML(raw []byte) (*node, error) {
	if len(raw) > MaxSize {
		return nil, errorAt(0, "", "is larger than the limit of 1 MiB")
	}
	raw, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw) // bad bytes become U+FFFD
	text := whiteSpace.Replace(string(raw))
	if before, _, found := strings.Cut(text, "\x00"); found {
		return nil, errorAt(1+strings.Count(before, "\n"), "", "holds a NUL byte; save the file as UTF-8 text")
	}
	tokens := lexer.Tokenize(text)
	if err := checkLimits(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, syntaxError(err, text)
	}
	var body ast.Node
	for _, document := range file.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			return nil, errorAt(lineOf(document.Body), "", "a second YAML document starts here; a file holds one loop")
		}
		body = document.Body
	}
	if body == nil {
		return nil, errorAt(1, "", "is empty; a loop needs at least tick, states and inputs")
	}
	return anchors{}.convert(body)
}

func syntaxError(err error, text string) error {
	var syntax yaml.Error
	if !errors.As(err, &syntax) || syntax.GetToken() == nil {
		return errorAt(1, "", "is not valid YAML: %v", err)
	}
	line := syntax.GetToken().Position.Line
	if lines := strings.Split(text, "\n"); line >= 1 && line <= len(lines) {
		switch content := lines[line-1]; {
		case strings.HasPrefix(strings.TrimLeft(content, " "), "\t"):
			return errorAt(line, "", "is indented with a tab; YAML needs spaces")
		case strings.Contains(content, "{{") || strings.Contains(content, "path:") && strings.Contains(content, "["):
			return errorAt(line, "", "is not valid YAML: %.200s (a template or a path with [ needs 'single quotes')", syntax.GetMessage())
		}
	}
	return errorAt(line, "", "is not valid YAML: %.200s", syntax.GetMessage())
}

// checkLimits runs before the parser, whose time and memory grow with the
// square of the nesting, of the keys and of the empty items.
func checkLimits(tokens token.Tokens) error {
	var (
		indents []int        // the columns of the open blocks
		flow    []token.Type // the open brackets
		keys    int          // and whatever else costs the parser as much
	)
	open := func(column int) {
		for len(indents) > 0 && indents[len(indents)-1] >= column {
			indents = indents[:len(indents)-1]
		}
		indents = append(indents, column)
	}
	for i, t := range tokens {
		line := t.Position.Line
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow = append(flow, t.Type)
		case token.SequenceEndType, token.MappingEndType:
			flow = flow[:max(0, len(flow)-1)]
		case token.CollectEntryType:
			if len(flow) > 0 && flow[len(flow)-1] == token.MappingStartType {
				keys++
			}
		case token.SequenceEntryType:
			open(t.Position.Column)
			if i+1 < len(tokens) && tokens[i+1].Position.Line > line {
				keys++
			}
		case token.AnchorType, token.DocumentHeaderType, token.DocumentEndType:
			keys++
		case token.MappingValueType:
			keys++
			if i > 0 && len(tokens[i-1].Value) > maxKey {
				return errorAt(line, "", "a key is longer than the limit of %d bytes; does the line before lack its colon?", maxKey)
			}
			if i > 0 && len(flow) == 0 {
				open(tokens[i-1].Position.Column)
			}
		case token.TagType, token.MappingKeyType:
			return errorAt(line, "", "%.40q: YAML tags and ? keys are not supported; put the text in quotes", t.Value)
		}
		switch {
		case len(flow)+len(indents) > maxDepth:
			return errorAt(line, "", "is nested deeper than the limit of %d levels", maxDepth)
		case keys > maxKeys:
			return errorAt(line, "", "has more keys than the limit of about %d", maxKeys)
		case i > 3*maxValues:
			return tooManyValues(line)
		}
	}
	return nil
}

func tooManyValues(line int) error {
	return errorAt(line, "", "has more values than the limit of %d, counting what aliases repeat", maxValues)
}
