// Package config decodes a loop's YAML file. Each package validates its own
// part; this one joins the parts and ties every fault to a line.
package config
