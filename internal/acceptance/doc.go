// Package acceptance holds only tests: of the real binaries as processes beside
// Mosquitto, and of the rules that the layout of the packages must keep.
package acceptance
