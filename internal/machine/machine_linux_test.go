package machine

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

// pretend gives the process a cgroup file, and one mount with some files in it.
func pretend(t *testing.T, cgroup, root, kind string, files map[string]string) {
	dir := t.TempDir()
	tree := fstest.MapFS{
		"proc/self":        {Data: []byte("7"), Mode: os.ModeSymlink},
		"proc/7/cgroup":    {Data: []byte(cgroup + "\n")},
		"proc/7/mountinfo": {Data: []byte("30 20 0:26 " + root + " " + dir + "/mount rw - " + kind + "\n")},
	}
	for name, content := range files {
		tree["mount/"+name] = &fstest.MapFile{Data: []byte(content + "\n")}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	before := procRoot
	procRoot = filepath.Join(dir, "proc")
	t.Cleanup(func() { procRoot = before })
}

func TestCgroupLimits(t *testing.T) {
	const v1, v2 = "cgroup cgroup rw,memory,cpu", "cgroup2 cgroup2 rw"
	type files = map[string]string
	for name, test := range map[string]struct {
		cgroup, root, kind string
		files              files
		memory             float64
		threads            int // of 8
	}{
		"a container": {"0::/", "/", v2, files{"memory.max": "536870912", "cpu.max": "150000 100000"}, 1 << 29, 1},
		"no limits":   {"0::/a", "/", v2, files{"a/memory.max": "max", "a/cpu.max": "max 100000"}, math.Inf(1), 8},
		"an ancestor's limits": {"0::/pod/app", "/", v2, files{
			"pod/memory.max": "1000", "pod/app/memory.max": "2000", "other/memory.max": "10",
			"pod/cpu.max": "125000 50000", "pod/app/cpu.max": "max 100000",
		}, 1000, 2},
		"version 1 in a container": {"4:cpu,memory:/docker/id", "/docker/id", v1, files{
			"memory.limit_in_bytes": "3000", "cpu.cfs_quota_us": "50000", "cpu.cfs_period_us": "100000",
		}, 3000, 1},
		"version 1 with no quota": {"4:cpu,memory:/a", "/", v1, files{
			"a/memory.limit_in_bytes": "4000", "a/cpu.cfs_quota_us": "-1", "a/cpu.cfs_period_us": "100000",
		}, 4000, 8},
		"a path outside the mount": {"0::/", "/sandbox", v2, files{"memory.max": "5000", "cpu.max": "1600000 100000"}, 5000, 8},
	} {
		t.Run(name, func(t *testing.T) {
			pretend(t, test.cgroup, test.root, test.kind, test.files)
			if memory, threads := cgroupMemory(), threadsFor(8, cgroupCPUs()); memory != test.memory || threads != test.threads {
				t.Errorf("got %v bytes and %d threads, want %v and %d", memory, threads, test.memory, test.threads)
			}
		})
	}
}
