package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/tenon-runtime/tenon/host/serve/internal/access"
	"github.com/tenon-runtime/tenon/host/serve/internal/rpc"
	"github.com/tenon-runtime/tenon/host/serve/internal/web"
)

// Serve answers on the listeners, of which one may be nil, until ctx ends. It then closes
// them, and waits for the requests under way. It returns nil if all of those finished
// within the config's Drain. A server serves once.
func (s *Server) Serve(ctx context.Context, httpListener, grpcListener net.Listener) error {
	if httpListener == nil && grpcListener == nil {
		return errors.New("there is nowhere to serve: both HTTP and gRPC are off")
	}
	if s.served.Swap(true) {
		return errors.New("the server has served already")
	}
	httpServer := &http.Server{
		Handler: s, TLSConfig: s.security.Clone(), ErrorLog: slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
		BaseContext:       access.ListenerContext,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: web.Transfer, IdleTimeout: 15 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	rpcs := rpc.New(s.service, s.security)
	s.announce(httpListener, grpcListener)

	group, ctx := errgroup.WithContext(ctx)
	if httpListener != nil && s.security != nil {
		group.Go(func() error { return except(http.ErrServerClosed, httpServer.ServeTLS(httpListener, "", "")) })
	} else if httpListener != nil {
		group.Go(func() error { return except(http.ErrServerClosed, httpServer.Serve(httpListener)) })
	}
	if grpcListener != nil {
		group.Go(func() error { return except(grpc.ErrServerStopped, rpcs.Serve(grpcListener)) })
	}
	group.Go(func() error {
		<-ctx.Done()
		return s.drain(httpServer, rpcs)
	})
	return group.Wait()
}

func except(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

func (s *Server) announce(httpListener, grpcListener net.Listener) {
	addresses := [...]string{"off", "off"}
	for i, listener := range []net.Listener{httpListener, grpcListener} {
		if listener == nil {
			continue
		}
		addresses[i] = listener.Addr().String()
		if listener.Addr().Network() == "tcp" && !access.IsLoopback(listener.Addr()) && !s.service.Policy.Load().HasToken() {
			s.logger.Warn("listening beyond this machine with no token", "address", addresses[i])
		}
	}
	s.logger.Info("serving", "http", addresses[0], "grpc", addresses[1], "tls", s.security != nil)
}

func (s *Server) drain(httpServer *http.Server, rpcs *grpc.Server) error {
	limit := time.Duration(s.service.Settings().Drain)
	s.logger.Info("draining", "limit", limit)
	close(s.service.Draining)
	cutOff := time.AfterFunc(limit, func() {
		httpServer.Close()
		rpcs.Stop()
	})
	var stopping sync.WaitGroup
	stopping.Go(func() { _ = httpServer.Shutdown(context.Background()) }) // it ends when Close does
	stopping.Go(rpcs.GracefulStop)
	stopping.Wait()
	if !cutOff.Stop() {
		return fmt.Errorf("requests were cut off after draining for %v", limit)
	}
	return nil
}
