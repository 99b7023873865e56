package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// idleShare is how much of a core some processes use together while this one sleeps.
func idleShare(wait time.Duration, pids ...int) (float64, error) {
	before, err := timeOnCores(pids)
	if err != nil {
		return 0, err
	}
	time.Sleep(wait)
	after, err := timeOnCores(pids)
	return float64(after-before) / float64(wait), err
}

// timeOnCores asks Linux's scheduler, since the times in /proc/PID/stat are whole ticks.
func timeOnCores(pids []int) (total time.Duration, err error) {
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		if len(threads) == 0 {
			return 0, fmt.Errorf("measuring idle time needs Linux's /proc/%d/task", pid)
		}
		for _, path := range threads {
			var spent time.Duration
			text, err := os.ReadFile(path)
			if err == nil {
				_, err = fmt.Sscan(string(text), &spent)
			}
			if err != nil {
				return 0, err
			}
			total += spent
		}
	}
	return total, nil
}
