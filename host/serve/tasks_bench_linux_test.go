package serve_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/task"
)

// These benchmarks download their checkpoints. Their clients share the server's cores.

const embedderURL, chatURL = "hf://sentence-transformers/all-MiniLM-L6-v2", "hf://HuggingFaceTB/SmolLM2-135M-Instruct"

// sentences returns texts of 8 to 23 words.
func sentences(count int) (texts []string) {
	words := strings.Fields("the old ferry crosses a wide river twice each morning while gulls circle above and tired " +
		"passengers drink coffee on its upper deck talking about rain prices football and the coming holidays")
	for i := range count {
		texts = append(texts, strings.Join(words[i%7:][:8+i*5%16], " "))
	}
	return texts
}

func embeddingRequest(priority int, texts ...string) string {
	return fmt.Sprintf(`{"priority":%d,"encoding_format":"base64","input":%s}`, priority, must(json.Marshal(texts)))
}

func chatRequest(topic, tokens int) string {
	return fmt.Sprintf(`{"messages":[{"role":"user","content":"Tell story %d."}],"max_tokens":%d,"ignore_eos":true,"stream":true}`, topic, tokens)
}

// BenchmarkSentences compares 32 clients that each send one sentence with one direct batch of the same 32.
func BenchmarkSentences(b *testing.B) {
	const clients, rows, batches = 32, `tenon_rows_total{model="m"}`, `tenon_batches_total{model="m"}`
	f, texts := start(b, host.Config{}, "m="+embedderURL), sentences(clients)
	e := must(task.NewEmbedder(b.Context(), f.host, embedderURL))
	var bodies []string
	for _, text := range texts {
		bodies = append(bodies, embeddingRequest(0, text))
	}
	var next atomic.Int64
	batch := func() { must(e.Embed(b.Context(), texts)) }
	send := func() { f.send("/v1/embeddings", bodies[next.Add(1)%clients]).is(200) }
	rate(1, batch)
	rate(clients, send)
	var direct, served, ratios []float64
	for b.Loop() {
		d, s := clients*rate(1, batch), rate(clients, send)
		direct, served, ratios = append(direct, d), append(served, s), append(ratios, s/d)
	}
	b.ReportMetric(median(direct), "direct-sentences/s")
	b.ReportMetric(median(served), "served-sentences/s")
	b.ReportMetric(median(ratios), "ratio")
	b.ReportMetric(f.metric(rows)/f.metric(batches), "sentences/batch")
}

// BenchmarkBesideChats times embeddings of high priority, on an idle server and beside 4 chats.
// Each iteration has 100 of each. The bound is 3 times the idle p99, and one step of those chats.
func BenchmarkBesideChats(b *testing.B) {
	const chats, samples, steps = 4, 100, `tenon_batches_total{model="chat"}`
	f, texts := start(b, host.Config{}, "m="+embedderURL, "chat="+chatURL), sentences(samples)
	timed := func(into []float64) []float64 {
		for i, text := range texts {
			time.Sleep(time.Duration(5+i%11) * time.Millisecond) // so that they come at any point of a step
			began := time.Now()
			f.send("/v1/embeddings", embeddingRequest(1, text)).is(200)
			into = append(into, time.Since(began).Seconds()*1000)
		}
		return into
	}
	timed(nil)
	var idle, beside, step []float64
	for b.Loop() {
		idle = timed(idle)
		ctx, stop := context.WithCancel(b.Context())
		var running sync.WaitGroup
		for i := range chats {
			response := must(f.open(ctx, chatPath, chatRequest(i, 4000)))
			running.Go(func() { _ = drain(response) }) // It is cut off.
		}
		before, began := f.metric(steps), time.Now()
		for f.metric(steps) < before+20 {
			time.Sleep(100 * time.Millisecond)
		}
		step = append(step, time.Since(began).Seconds()*1000/(f.metric(steps)-before))
		beside = timed(beside)
		if f.metric(`tenon_running_requests{model="chat"}`) != chats {
			b.Error("a chat ended early")
		}
		stop()
		running.Wait()
		f.awaitIdle()
	}
	p99 := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)*99/100-1] }
	b.ReportMetric(p99(idle), "idle-p99-ms")
	b.ReportMetric(median(step), "step-ms")
	b.ReportMetric(3*p99(idle)+median(step), "bound-ms")
	b.ReportMetric(p99(beside), "beside-p99-ms")
}

// BenchmarkTasksOverloaded offers embeddings and chats, each at ten times the rate that the server
// sustains, for a second in each iteration. One client in ten hangs up, and one stops reading. It fails
// if another gets neither an answer nor a refusal, if memory passes its limit, or if the server stays busy.
func BenchmarkTasksOverloaded(b *testing.B) {
	const limit = 640 << 20
	f := start(b, host.Config{Limits: host.Limits{Memory: limit}}, "m="+embedderURL, "chat="+chatURL)
	loads := []*load{{path: "/v1/embeddings", body: embeddingRequest(0, sentences(32)...)}, {path: chatPath, body: chatRequest(0, 16)}}
	for _, l := range loads {
		l.sustained = rate(16, func() { f.send(l.path, l.body).is(200) })
	}
	f.client.CloseIdleConnections()
	debug.FreeOSMemory()
	idle, goroutines := residentMiB(), runtime.NumGoroutine()

	ctx, stop := context.WithCancel(b.Context())
	var clients sync.WaitGroup
	for _, l := range loads {
		clients.Go(func() { l.offer(ctx, f) })
	}
	var resident, limited float64
	for b.Loop() {
		for range 10 {
			time.Sleep(100 * time.Millisecond)
			resident, limited = max(resident, residentMiB()), max(limited, float64(f.host.Stats().LimitedBytes))
		}
	}
	stop()
	stopped := time.Now()
	clients.Wait()
	f.awaitIdle()
	b.ReportMetric(time.Since(stopped).Seconds(), "s-to-idle")
	f.client.CloseIdleConnections()
	eventually(b, "the goroutines have ended", func() bool { return runtime.NumGoroutine() <= goroutines+8 })
	if limited > limit {
		b.Errorf("%v bytes were taken of a limit of %d", limited, limit)
	}
	for i, name := range []string{"embed", "chat"} {
		b.ReportMetric(loads[i].offered/loads[i].sustained, name+"-x-load")
		b.ReportMetric(float64(loads[i].answered.Load()), name+"-answered")
		b.ReportMetric(float64(loads[i].refused.Load()), name+"-refused")
	}
	debug.FreeOSMemory()
	b.ReportMetric(limited/(1<<20), "limited-MiB")
	b.ReportMetric(idle, "idle-MiB")
	b.ReportMetric(resident, "peak-MiB")
	b.ReportMetric(residentMiB(), "after-MiB")
}

// load is the requests of one kind. Its rates are in a second.
type load struct {
	path, body         string
	sustained, offered float64
	answered, refused  atomic.Int64
}

// offer sends requests, whatever the answers, until ctx ends. It then waits for them.
func (l *load) offer(ctx context.Context, f *fixture) {
	var requests sync.WaitGroup
	defer requests.Wait()
	sent, began := 0, time.Now()
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		for ; float64(sent) < 10*l.sustained*time.Since(began).Seconds(); sent++ {
			kind := sent % 10
			requests.Go(func() { l.send(f, kind == 0, kind == 1) })
		}
	}
	l.offered = float64(sent) / time.Since(began).Seconds()
}

func (l *load) send(f *fixture, hangsUp, stalls bool) {
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	if hangsUp {
		time.AfterFunc(200*time.Millisecond, cancel)
	}
	response, err := f.open(ctx, l.path, l.body)
	var body []byte
	if err == nil {
		defer response.Body.Close()
		if stalls {
			time.Sleep(15 * time.Second)
			return
		}
		body, err = io.ReadAll(response.Body)
	}
	switch {
	case err != nil && hangsUp:
	case err != nil:
		f.t.Error(err)
	case response.StatusCode == http.StatusServiceUnavailable:
		l.refused.Add(1)
	case response.StatusCode == http.StatusOK && (json.Valid(body) || strings.HasSuffix(string(body), "[DONE]\n\n")):
		l.answered.Add(1)
	default:
		f.t.Errorf("got %s, ending in %q", response.Status, body[max(len(body)-300, 0):])
	}
}

func drain(response *http.Response) error {
	defer response.Body.Close()
	_, err := io.Copy(io.Discard, response.Body)
	return err
}
