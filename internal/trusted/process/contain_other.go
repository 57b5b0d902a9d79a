//go:build !linux

package process

import "os/exec"

// contain leaves the command in cuq's process group, which a terminal interrupts as a whole.
func contain(*exec.Cmd) {}

// Relay does nothing here, since no process can be tied to the life of its parent.
func Relay(*exec.Cmd) {}
