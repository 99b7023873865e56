package serve_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
)

func TestClientsSharedMemory(t *testing.T) {
	memory, err := os.CreateTemp("/dev/shm", "tenon-test-")
	if err != nil {
		t.Skip(err)
	}
	defer os.Remove(memory.Name())
	defer memory.Close()
	key := "/" + filepath.Base(memory.Name())
	must(0, memory.Truncate(32))
	must(memory.WriteAt(abi.Bytes([]float32{21}), 3+2))
	link := memory.Name() + "-link"
	must(0, os.Symlink(write(t, filepath.Join(t.TempDir(), "private"), "12345678"), link))
	defer os.Remove(link)

	f := start(t, serving(batched(doubling(), 2), host.ServeConfig{SharedMemory: true}))
	register := func(name, key string, offset, size uint64) reply {
		return f.do("POST", "/v2/systemsharedmemory/region/"+name+"/register", fmt.Sprintf(`{"key":%q,"offset":%d,"byte_size":%d}`, key, offset, size))
	}
	register("r", key, 3, 20).is(200)
	register("r", key, 0, 1).is(400, "already registered")
	register("long", key, 30, 3).is(400, "run past the 32")
	register("long", key, 2, 1<<64-1).is(400, "run past")
	for _, bad := range []string{key + "-link", "/../shm" + key, key + "-absent", "/"} {
		if r := register("bad", bad, 0, 1).is(400, `region "bad"`); strings.Contains(r.body, key[1:]) {
			t.Errorf("%s repeats the key", r.body)
		}
	}
	f.get("/v2/systemsharedmemory/status").is(200, fmt.Sprintf(`[{"byte_size":20,"key":%q,"name":"r","offset":3}]`, key))

	// With two rows a request fills its batch, and with one it waits for another.
	use := func(rows, from, to, room int) reply {
		const place = `"parameters":{"shared_memory_region":"r","shared_memory_offset":%d,"shared_memory_byte_size":%d}`
		return f.post("m", fmt.Sprintf(`{"inputs":[{"name":"x","datatype":"FP32","shape":[%d],`+place+`}],"outputs":[{"name":"y",`+place+`}]}`,
			rows, from, 4*rows, to, room))
	}
	use(2, 13, 0, 8).is(400, `input "x": 8 bytes at offset 13 run past`)
	use(2, -1, 0, 8).is(400, `input "x"`, "shared_memory_offset")
	use(2, 0, 10, 7).is(400, `output "y": it takes 8 bytes`)
	must(0, memory.Truncate(15))
	use(2, 10, 0, 8).is(400, `input "x"`, "shrunk")
	use(2, 0, 10, 8).is(400, `output "y"`, "shrunk")
	must(0, memory.Truncate(32))

	answer := make(chan reply)
	go func() { answer <- use(1, 2, 11, 8) }()
	eventually(t, "the request waits", func() bool { return f.metric(queued) == 1 })
	f.do("POST", "/v2/systemsharedmemory/region/r/unregister", "").is(200)
	f.post("m", vectorJSON("FP32", 1, "[1]")).is(200)
	(<-answer).is(200, `{"name":"y","datatype":"FP32","shape":[1]}`)
	if got := must(os.ReadFile(memory.Name()))[3+11:][:4]; !slices.Equal(got, abi.Bytes([]float32{42})) {
		t.Errorf("the region holds %v", got)
	}
	use(2, 0, 0, 8).is(400, `no shared memory region "r"`)

	must(0, memory.Truncate(1<<32))
	register("r", key, 0, 1<<32).is(200)
	use(1<<29, 0, 0, 8).is(413, `input "x"`, "request_memory")
}
