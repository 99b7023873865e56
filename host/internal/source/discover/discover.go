// Package discover takes a device's name and gives the path of its plugin on PATH, for a
// device that the config does not describe.
package discover

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Prefix is what a plugin's file name has before the device's name.
const Prefix = "tenon-device-"

// Own is the device whose plugin is in Tenon's repository, but not in its executable.
const Own = "cuda"

// Advice says how to get a plugin that Find does not find.
func Advice(device string) string {
	if device == Own {
		return "in a clone of Tenon, run `go install ./cmd/" + Prefix + Own + "`"
	}
	if kind, _, _ := strings.Cut(strings.ToLower(device), ":"); kind == Own || kind == "gpu" {
		return "for an NVIDIA GPU the device is " + Own + ", and its option gpu picks the card"
	}
	return "install it, or give its path as plugin under [devices." + device + "]"
}

// Find returns the path of the plugin for a device.
func Find(device string) (path string, found bool) {
	if strings.ContainsAny(device, `/\:`) { // it would be taken for a path
		return "", false
	}
	path, err := exec.LookPath(Prefix + device)
	return path, err == nil
}

// All returns the names of the devices that Find finds, in order.
func All() (devices []string) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir) // PATH often names folders that do not exist
		for _, entry := range entries {
			name, ok := strings.CutPrefix(strings.TrimSuffix(entry.Name(), ".exe"), Prefix)
			if !ok || name == "" {
				continue
			}
			if _, found := Find(name); found {
				devices = append(devices, name)
			}
		}
	}
	slices.Sort(devices)
	return slices.Compact(devices)
}
