package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/goccy/go-yaml"
)

// decode stores n in the struct, slice or scalar dst. The YAML library's own
// decoder would read 2.7 as the integer 2 and an empty value as 0, and its
// errors speak of Go's types.
func decode(n *node, path string, dst reflect.Value) error {
	if dst.Type() == reflect.TypeFor[*node]() {
		dst.Set(reflect.ValueOf(n))
		return nil
	}
	if dst.Kind() == reflect.Pointer {
		if n.kind == null {
			return nil
		}
		dst.Set(reflect.New(dst.Type().Elem()))
		return decode(n, path, dst.Elem())
	}
	switch custom := dst.Addr().Interface().(type) {
	case yaml.InterfaceUnmarshaler:
		return located(n, path, custom.UnmarshalYAML(func(v any) error { return decode(n, path, reflect.ValueOf(v).Elem()) }))
	case encoding.TextUnmarshaler:
		if n.kind != scalar {
			return mismatch(n, path, "one value")
		}
		return located(n, path, custom.UnmarshalText([]byte(n.text)))
	}
	switch dst.Kind() {
	case reflect.Struct:
		return decodeStruct(n, path, dst)
	case reflect.Slice:
		return decodeSlice(n, path, dst)
	}
	return decodeScalar(n, path, dst)
}

func located(n *node, path string, err error) error {
	if placed := new(Error); err == nil || errors.As(err, &placed) {
		return err
	}
	return errorAt(n.line, path, "%v", err)
}

func mismatch(n *node, path, want string) error {
	found := [...]string{scalar: fmt.Sprintf("%.40q", n.text), null: "null", blank: "empty", list: "a list", mapping: "a set of keys"}[n.kind]
	return errorAt(n.line, path, "is %s, but must be %s", found, want)
}

func decodeSlice(n *node, path string, dst reflect.Value) error {
	if n.kind != list {
		if dst.Type().Elem().Kind() == reflect.Slice {
			return mismatch(n, path, "a list of rows, such as [[1, 0], [0, 1]] or [[1]]")
		}
		return mismatch(n, path, "a list in [brackets]")
	}
	dst.Set(reflect.MakeSlice(dst.Type(), len(n.items), len(n.items)))
	for i, item := range n.items {
		if err := decode(item, fmt.Sprintf("%s[%d]", path, i), dst.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

// fieldsOf adds a struct's fields under their YAML keys, inline structs included.
func fieldsOf(v reflect.Value, fields map[string]reflect.Value) map[string]reflect.Value {
	for field, value := range v.Fields() {
		switch key, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case option == "inline":
			fieldsOf(value, fields)
		case key != "" && key != "-":
			fields[key] = value
		}
	}
	return fields
}

func decodeStruct(n *node, path string, dst reflect.Value) error {
	fields := fieldsOf(dst, map[string]reflect.Value{})
	if n.kind != mapping && n.kind != blank {
		return mismatch(n, path, "a set of `key: value` pairs")
	}
	for _, e := range n.entries {
		field, known := fields[e.key]
		if !known {
			return errorAt(e.line, path, "unknown key %q; %s", e.key, advice(e.key, slices.Sorted(maps.Keys(fields))))
		}
		if e.value.kind == null {
			continue
		}
		if err := decode(e.value, strings.TrimPrefix(path+"."+e.key, "."), field); err != nil {
			return err
		}
	}
	return nil
}

func advice(key string, known []string) string {
	letters := func(s string) string {
		runes := slices.DeleteFunc([]rune(strings.ToLower(s)), func(r rune) bool { return !unicode.IsLetter(r) })
		slices.Sort(runes)
		return string(slices.Compact(runes))
	}
	switch {
	case slices.Contains(known, key+"_env"):
		return fmt.Sprintf("secrets stay out of the config: use %s_env or %s_file", key, key)
	case strings.Contains(key, ":"):
		return "a colon needs a space after it"
	case letters(key) == "":
		return "a number takes a decimal point, not a comma"
	}
	// The same letters cover case, separators, and swapped or doubled letters.
	if i := slices.IndexFunc(known, func(k string) bool { return letters(k) == letters(key) }); i >= 0 {
		return fmt.Sprintf("did you mean %q?", known[i])
	}
	return "the keys here are " + strings.Join(known, ", ")
}

// spellings are YAML's and typography's forms of what strconv reads.
var spellings = strings.NewReplacer("−", "-", ".inf", "inf", ".nan", "nan")

func decodeScalar(n *node, path string, dst reflect.Value) error {
	word := strings.ToLower(strings.TrimSpace(n.text))
	number, numberErr := strconv.ParseFloat(spellings.Replace(word), 64)
	switch {
	case dst.Type() == reflect.TypeFor[time.Duration]():
		d, err := time.ParseDuration(strings.Replace(strings.Join(strings.Fields(n.text), ""), "min", "m", 1))
		if err != nil {
			return mismatch(n, path, "a duration with its unit, such as 10ms, 5s or 2m")
		}
		dst.SetInt(int64(d))
	case dst.Kind() == reflect.String:
		if n.kind != scalar {
			return mismatch(n, path, "text (in 'single quotes' if it starts with { or [)")
		}
		if strings.ContainsRune(n.text, unicode.ReplacementChar) {
			return errorAt(n.line, path, "is not UTF-8; save the file in that encoding")
		}
		dst.SetString(n.text)
	case dst.Kind() == reflect.Bool:
		i := slices.Index([]string{"false", "true", "no", "yes", "off", "on"}, word)
		if i < 0 {
			return mismatch(n, path, "true or false")
		}
		dst.SetBool(i%2 == 1)
	case dst.CanFloat():
		if numberErr != nil {
			return mismatch(n, path, "a number, such as -1.5 or 2e-3")
		}
		dst.SetFloat(number)
	case numberErr != nil || number != math.Trunc(number):
		return mismatch(n, path, "a whole number")
	case math.Abs(number) >= 1<<53 || dst.CanInt() && dst.OverflowInt(int64(number)) || dst.CanUint() && number < 0:
		return errorAt(n.line, path, "%.40s is out of range", n.text)
	case dst.CanInt():
		dst.SetInt(int64(number))
	default:
		dst.SetUint(uint64(number))
	}
	return nil
}
