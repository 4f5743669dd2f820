// Gainkeeper controls plants over MQTT, learns better gains while they run, and
// installs only those that the data shows to be safe.
package main

import (
	"os"

	"gainkeeper/internal/cli"
)

type commands struct {
	Check checkCmd `cmd:"" help:"Validate a config and, with --live, listen to its signals."`
	Learn learnCmd `cmd:"" help:"Learn a gain from a journal or a CSV log."`
}

func main() {
	os.Exit(cli.Main("gainkeeper", "A feedback controller for plants on MQTT that learns while it runs.", &commands{}))
}
