// Package configs embeds the ready-to-run loops, so that the demo and the
// studies work from any folder.
package configs

import (
	"embed"
	"slices"
	"strings"

	"gainkeeper/internal/config"
)

// Files holds each loop as <name>.yaml.
//
//go:embed *.yaml
var Files embed.FS

// Names lists the loops in alphabetical order.
func Names() (names []string) {
	entries, _ := Files.ReadDir(".") // the top of an embed.FS always exists
	for _, e := range entries {
		if e.Name() != "compose.yaml" { // Docker's, not a loop
			names = append(names, strings.TrimSuffix(e.Name(), ".yaml"))
		}
	}
	return names
}

// Load returns the named loop, such as "cui".
func Load(name string) (*config.Loop, error) {
	text, err := Files.ReadFile(name + ".yaml")
	if err != nil || !slices.Contains(Names(), name) {
		return nil, &config.Error{File: name, Cause: "is not one of the built-in loops: " + strings.Join(Names(), ", ")}
	}
	return config.Parse(name+".yaml", text)
}
