package machine

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// procRoot is a variable for tests.
var procRoot = procfs.DefaultMountPoint

func installedMemory() (ram, swap int) {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return math.MaxInt, 0
	}
	return int(info.Totalram) * int(info.Unit), int(info.Totalswap) * int(info.Unit)
}

// cgroupMemory returns the lowest limit in bytes, which is infinite if there is none.
func cgroupMemory() float64 {
	limit := math.Inf(1)
	for _, dir := range cgroupDirs("memory") {
		limit = min(limit, readLimit(dir, "memory.max", 0), readLimit(dir, "memory.limit_in_bytes", 0))
	}
	return limit
}

// cgroupCPUs returns the lowest quota in CPUs, which is infinite if there is none.
func cgroupCPUs() float64 {
	limit := math.Inf(1)
	for _, dir := range cgroupDirs("cpu") {
		if period := readLimit(dir, "cpu.max", 1); !math.IsInf(period, 1) {
			limit = min(limit, readLimit(dir, "cpu.max", 0)/period)
		}
		if period := readLimit(dir, "cpu.cfs_period_us", 0); !math.IsInf(period, 1) {
			limit = min(limit, readLimit(dir, "cpu.cfs_quota_us", 0)/period)
		}
	}
	return limit
}

// readLimit returns one of the numbers in a file. It is infinite if the file is missing,
// or says that there is no limit: by "max" in version 2 of cgroups, or -1 in version 1.
func readLimit(dir, file string, field int) float64 {
	content, _ := os.ReadFile(filepath.Join(dir, file))
	if fields := strings.Fields(string(content)); field < len(fields) {
		if n, err := strconv.ParseUint(fields[field], 10, 64); err == nil && n > 0 {
			return float64(n)
		}
	}
	return math.Inf(1)
}

// cgroupDirs returns the folders of this process's cgroups that may have a controller,
// and those of their ancestors, whose limits hold too.
func cgroupDirs(controller string) (dirs []string) {
	proc, err := procfs.NewFS(procRoot)
	if err != nil {
		return nil
	}
	self, err := proc.Self()
	if err != nil {
		return nil
	}
	groups, _ := self.Cgroups() // A kernel without cgroups has no such file.
	mounts, _ := proc.GetMounts()
	for _, mount := range mounts {
		_, controls := mount.SuperOptions[controller]
		for _, group := range groups {
			if mount.FSType == "cgroup2" && group.HierarchyID == 0 ||
				mount.FSType == "cgroup" && controls && slices.Contains(group.Controllers, controller) {
				dirs = append(dirs, mount.MountPoint)
				// A container sees only its own part of the tree, from mount.Root down.
				path, _ := filepath.Rel(mount.Root, group.Path)
				for ; path != "." && filepath.IsLocal(path); path = filepath.Dir(path) {
					dirs = append(dirs, filepath.Join(mount.MountPoint, path))
				}
			}
		}
	}
	return dirs
}
