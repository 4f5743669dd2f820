// Package cli is what gainkeeper and gainlab share as programs: parsing,
// --version, signals and the exit status (0 done, 1 failed, 2 bad usage or config).
package cli
