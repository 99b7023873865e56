package serve_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
)

// offerVariable makes the test binary a client. It is a process of its own, so that the
// requests which pile up in it do not count as the server's memory.
const offerVariable = "TENON_TEST_OFFER"

type offer struct {
	Address   string
	PerSecond float64
	Request   []byte
}

// BenchmarkOverload offers ten times the load that the server sustains, for a second in each
// iteration. It fails if a request gets neither an answer nor a refusal.
func BenchmarkOverload(b *testing.B) {
	if text := os.Getenv(offerVariable); text != "" {
		var o offer
		must(0, json.Unmarshal([]byte(text), &o))
		o.make(b)
		return
	}
	m := startMiniLM(b)
	sustained := rate(2*benchClients, func() { must(m.infer(b.Context(), m.request)) })
	debug.FreeOSMemory()
	idle, resident := residentMiB(), []float64{}

	client := exec.Command(must(os.Executable()), "-test.run=^$", "-test.bench=Overload", "-test.benchtime=1x")
	client.Env = append(os.Environ(), offerVariable+"="+string(must(json.Marshal(offer{m.grpc, 10 * sustained, must(proto.Marshal(m.request))}))))
	stop, output := must(client.StdinPipe()), must(client.StdoutPipe())
	must(0, client.Start())
	for b.Loop() {
		time.Sleep(time.Second)
		resident = append(resident, residentMiB())
	}
	stop.Close()
	said := must(io.ReadAll(output))
	var offered, answered, refused float64
	if _, err := fmt.Sscan(string(said), &offered, &answered, &refused); client.Wait() != nil || err != nil {
		b.Fatalf("the client said: %.2000s", said)
	}
	b.ReportMetric(offered/sustained, "x-load")
	b.ReportMetric(sustained, "sustained/s")
	b.ReportMetric(answered, "answered/s")
	b.ReportMetric(refused, "refused/s")
	b.ReportMetric(idle, "idle-MiB")
	b.ReportMetric(slices.Max(resident[:(len(resident)+1)/2]), "first-half-MiB")
	b.ReportMetric(slices.Max(resident[len(resident)/2:]), "second-half-MiB")
}

// make sends requests, whatever the answers, until stdin ends. It prints how many were
// offered, answered and refused in a second.
func (o offer) make(b *testing.B) {
	f, request := &fixture{conn: must(grpc.NewClient(o.Address, grpc.WithTransportCredentials(insecure.NewCredentials())))}, &pb.InferRequest{}
	must(0, proto.Unmarshal(o.Request, request))
	var stopped atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stopped.Store(true)
	}()
	var answered, refused atomic.Int64
	var requests sync.WaitGroup
	sent, start := 0.0, time.Now()
	for ; !stopped.Load(); time.Sleep(time.Millisecond) {
		for ; sent < o.PerSecond*time.Since(start).Seconds() && !stopped.Load(); sent++ {
			requests.Go(func() {
				if _, err := f.infer(b.Context(), request); err == nil {
					answered.Add(1)
				} else if isRefusal(err) {
					refused.Add(1)
				} else {
					b.Error(err)
				}
			})
			runtime.Gosched()
		}
	}
	offered := sent / time.Since(start).Seconds()
	requests.Wait()
	seconds := time.Since(start).Seconds()
	fmt.Println(offered, float64(answered.Load())/seconds, float64(refused.Load())/seconds)
}

// isRefusal tells the server's two refusals from a broken connection, which has the same code.
func isRefusal(err error) bool {
	return status.Code(err) == codes.Unavailable &&
		(strings.Contains(err.Error(), "queue is full") || strings.Contains(err.Error(), "too many requests under way"))
}

func residentMiB() float64 {
	pages := must(strconv.Atoi(strings.Fields(string(must(os.ReadFile("/proc/self/statm"))))[1]))
	return float64(pages*os.Getpagesize()) / (1 << 20)
}
