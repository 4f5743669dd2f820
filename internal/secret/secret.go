// Package secret reads passwords and tokens, which a config names but never holds.
package secret

import (
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gainkeeper/internal/fault"
)

const maxSize = 16 << 10

// Read returns the secret that the config keys <key>_env and <key>_file name,
// or "" when neither is set. A file's final line ending is not part of it.
func Read(key, env, file string) (string, error) {
	if env != "" {
		value := os.Getenv(env)
		if value == "" {
			// The name is not quoted: it may be the secret itself, under the wrong key.
			return "", fault.At(key+"_env", "names an environment variable that is not set")
		}
		return value, nil
	}
	if file == "" {
		return "", nil
	}
	f, err := os.Open(file)
	if err != nil {
		return "", fault.At(key+"_file", "%v", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxSize+1))
	value := strings.TrimRight(string(text), "\r\n")
	switch {
	case err != nil:
		return "", fault.At(key+"_file", "%v", err)
	case value == "" || len(text) > maxSize:
		return "", fault.At(key+"_file", "%s must hold 1 to %d bytes", file, maxSize)
	}
	return value, nil
}
