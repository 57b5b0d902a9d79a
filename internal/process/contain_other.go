//go:build !linux

package process

import "os/exec"

// contain leaves the command in cuq's process group, which a terminal interrupts as a whole.
func contain(*exec.Cmd) {}
