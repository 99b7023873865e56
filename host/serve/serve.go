// Package serve puts models behind the Open Inference Protocol, over HTTP and gRPC, so that
// the clients of Triton and KServe work with them unchanged. Checkpoints are also on the routes of
// OpenAI, Cohere and text-embeddings-inference. It is what `tenon serve` runs.
//
// Make a [Server] on an open [host.Host], give it models with [Server.Load], and then call
// [Server.Serve] with listeners. A Server is also an [http.Handler], for a program that has an
// HTTP server of its own. [Server.Reload] changes models and settings without losing a request.
//
// # Requests
//
// Each model has a queue, ordered by priority. A model with a [host.BatchConfig] runs waiting
// requests together where that cannot change their answers. When a queue or the memory for
// requests is full, a request is refused at once, and the client may try again.
//
// # Access
//
// [host.ServeConfig] has the limits, TLS and the tokens. By default any client that can reach
// a listener may infer, none may load or unload a model, and other sites' web pages are refused.
//
// # Watching
//
// Each request is a line of the config's Logger, and a span of OpenTelemetry's global provider.
//
// docs/serving.md in the repository lists the routes, the errors and the metrics.
package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/access"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/host/serve/internal/metrics"
	"github.com/tenon-runtime/tenon/host/serve/internal/openai"
	"github.com/tenon-runtime/tenon/host/serve/internal/page"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/rest"
	"github.com/tenon-runtime/tenon/host/serve/internal/tei"
	"github.com/tenon-runtime/tenon/host/serve/internal/web"
)

// Server serves models of one host. It is safe for concurrent use.
type Server struct {
	service  *inference.Service
	guard    *web.Guard
	security *tls.Config // nil without TLS
	logger   *slog.Logger
	served   atomic.Bool
	// reloading keeps the policy and the models of two reloads from mixing.
	reloading sync.Mutex
}

// New returns a server with no models. config is the one that h was opened with, and
// the options apply to every load.
func New(h *host.Host, config host.Config, options ...host.LoadOption) (*Server, error) {
	if h == nil {
		return nil, errors.New("the host is nil")
	}
	fillDefaults(&config)
	policy, err := access.NewPolicy(config.Serve)
	if err != nil {
		return nil, err
	}
	s := &Server{logger: config.Logger}
	if s.security, err = access.TLS(config.Serve.TLSCert, config.Serve.TLSKey, s.logger); err != nil {
		return nil, fmt.Errorf("serve.tls_cert and tls_key: %w", err)
	}
	s.service = &inference.Service{Models: repository.New(h, config, options), Draining: make(chan struct{})}
	s.service.Policy.Store(policy)
	figures := metrics.New(s.service)
	s.service.Observe, s.service.ObserveTokens = figures.Observe, figures.ObserveTokens

	// Every HTTP route goes behind this guard.
	s.guard = &web.Guard{Service: s.service, Routes: http.NewServeMux(), Probes: map[string]bool{}}
	rest.Register(s.guard)
	openai.Register(s.guard)
	tei.Register(s.guard)
	page.Register(s.guard)
	s.guard.Routes.Handle("GET /metrics", figures)
	return s, nil
}

func fillDefaults(config *host.Config) {
	s := &config.Serve
	s.MaxRequest = cmp.Or(s.MaxRequest, 64<<20)
	s.RequestMemory = cmp.Or(s.RequestMemory, max(16*s.MaxRequest, 1<<30))
	s.Queue = cmp.Or(s.Queue, 256)
	s.Drain = cmp.Or(s.Drain, host.Duration(25*time.Second)) // Kubernetes kills after 30
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
}

// Load starts serving targets, or with none every model and plan of the config. The
// server is ready once a Load has succeeded.
//
// A target is what [host.Host.Load] takes, or a folder of models, flat or laid out as
// NAME/VERSION/model.onnx. A file is served under its base name, a checkpoint under that of
// its folder or repository, and NAME=TARGET gives a lone model another. A model that is already served is replaced, and drops no request.
func (s *Server) Load(ctx context.Context, targets ...string) error {
	err := s.service.Models.Add(ctx, targets)
	if err == nil {
		s.service.Open.Store(true)
	}
	return err
}

// ServeHTTP answers the HTTP routes, for a program that has an HTTP server of its own.
// It checks the host, the origin, the token and the size limits, and leaves TLS and
// draining to that server.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.guard.ServeHTTP(w, r) }

// Close unloads the models, once their requests have finished. It leaves the host open.
func (s *Server) Close() error {
	s.service.Close()
	return nil
}
