//go:build unix

package main

import (
	"os/exec"
	"syscall"
)

// startInBackground starts a process of low priority that outlives this one and its terminal.
func startInBackground(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	// On Linux a priority is a thread's, and only the group's reaches them all.
	const lowest = 19
	_ = syscall.Setpriority(syscall.PRIO_PGRP, cmd.Process.Pid, lowest) // it may be done already
	return cmd.Process.Release()
}
