// Package python holds a plant written in Python, and the test that runs it against the daemon.
package python
