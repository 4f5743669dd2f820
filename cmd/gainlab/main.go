// Gainlab is gainkeeper's workbench: a demo, a simulated plant, a broker, and
// tools for design and study that may know the true plant.
package main

import (
	"os"

	"gainkeeper/internal/cli"
)

type commands struct {
}

func main() { os.Exit(run()) }

func run() int {
	return cli.Main("gainlab", "The workbench for gainkeeper: simulate plants, rehearse loops and study the learners.", &commands{})
}
