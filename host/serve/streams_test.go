package serve_test

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
)

// open posts a request, and returns once its answer has begun.
func (f *fixture) open(ctx context.Context, path, body string) (*http.Response, error) {
	return f.client.Do(must(http.NewRequestWithContext(ctx, "POST", f.url+path, strings.NewReader(body))))
}

var busy = regexp.MustCompile(`(?m)^tenon_(running_requests|queued_requests|request_bytes|page_bytes)\S* [^0]`)

func (f *fixture) awaitIdle() {
	f.t.Helper()
	eventually(f.t, "the server is idle", func() bool { return !busy.MatchString(f.direct("/metrics").body) })
}

// endless serves a model, as m, that can go on for as long as a test takes.
func endless(t *testing.T, settings host.ServeConfig) *fixture {
	c := checkpointtest.Llama()
	c.Config["max_position_embeddings"] = 1 << 20
	return start(t, host.Config{Serve: settings}, "m="+c.Dir(t))
}

const endlessRequest = `{"prompt":"a","max_tokens":1000000,"ignore_eos":true,"n":2,"stream":true}`

func TestAClientThatLeavesFreesItsPages(t *testing.T) {
	f := endless(t, host.ServeConfig{})
	response := must(f.open(t.Context(), "/v1/completions", endlessRequest))
	if line := must(bufio.NewReader(response.Body).ReadString('\n')); !strings.HasPrefix(line, "data: {") || f.metric("tenon_page_bytes") == 0 {
		t.Errorf("got %q, and no page is in use", line)
	}
	response.Body.Close()
	f.awaitIdle()
	if f.metric(`tenon_requests_total{code="Canceled",model="m"}`) != 1 {
		t.Error(f.direct("/metrics").body)
	}
}

func TestAClientThatStopsReadingLosesItsSlot(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the server's patience to end")
	}
	t.Parallel()
	f := endless(t, host.ServeConfig{})
	// Its events are more than the sockets hold.
	const request = `{"messages":[{"role":"user","content":"a"}],"max_tokens":1000,"ignore_eos":true,"n":8,"logprobs":true,"top_logprobs":20,"stream":true}`
	response := must(f.open(t.Context(), chatPath, request))
	defer response.Body.Close()
	f.awaitIdle()
	if f.metric(`tenon_requests_total{code="Canceled",model="m"}`) != 1 {
		t.Error(f.direct("/metrics").body)
	}
}

func TestAStreamThatTimesOutEndsWithAnError(t *testing.T) {
	r := endless(t, host.ServeConfig{Timeout: host.Duration(time.Second / 2)}).send("/v1/completions", endlessRequest)
	if strings.Contains(r.body, "[DONE]") || !strings.Contains(r.body, `"message":"the request timed out"`) {
		t.Errorf("got %d, ending in %q", r.status, r.body[max(len(r.body)-200, 0):])
	}
}

func TestAFullQueueRefusesEveryProtocol(t *testing.T) {
	const slots = 64
	f := endless(t, host.ServeConfig{Queue: 1})
	ctx, leave := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	for i := range slots + 1 {
		clients.Go(func() {
			if response, err := f.open(ctx, "/v1/completions", strings.Replace(endlessRequest, `"n":2`, `"n":1`, 1)); err == nil {
				<-ctx.Done()
				response.Body.Close()
			}
		})
		eventually(t, "it has come", func() bool {
			return f.metric(`tenon_running_requests{model="m"}`)+f.metric(`tenon_queued_requests{model="m"}`) > float64(i)
		})
	}
	f.send("/v1/completions", endlessRequest).failsAs(503, "", "queue is full")
	f.post("m", textJSON("prompt", "a", "")).is(503, "queue is full")
	f.send("/v1/completions", `{"prompt":"a","priority":1}`).is(200)
	leave()
	clients.Wait()
	f.awaitIdle()
}

func TestRolloutsOfACheckpointLoseNoStream(t *testing.T) {
	dir, files := t.TempDir(), checkpointtest.Llama().FS()
	copyTo(filepath.Join(dir, "m", "1"), files)
	f := start(t, host.Config{}, dir)
	var clients sync.WaitGroup
	var answers atomic.Int64
	ctx, stop := context.WithCancel(t.Context())
	defer clients.Wait()
	defer stop()
	for range 4 {
		clients.Go(func() {
			for ; ctx.Err() == nil; answers.Add(1) {
				f.send("/v1/completions", `{"prompt":"a","max_tokens":8,"ignore_eos":true,"stream":true}`).is(200, `"finish_reason":"length"`, "[DONE]")
			}
		})
	}
	for turn := range 2 * 20 {
		next, version := filepath.Join(dir, "m", "2"), 2-turn%2
		if version == 2 {
			copyTo(next, files)
		} else {
			must(0, os.RemoveAll(next))
		}
		must(0, f.Reload(t.Context(), host.Config{}))
		f.get("/v2/models/m").is(200, fmt.Sprintf(`"versions":["%d"]`, version))
		before := answers.Load()
		eventually(t, "more are answered", func() bool { return answers.Load() > before })
	}
}
