package web

import (
	"cmp"
	"log/slog"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"

	"github.com/tenon-runtime/tenon/host/serve/internal/watch"
)

// recorded answers a request under a [watch.Record].
func (g *Guard) recorded(w http.ResponseWriter, r *http.Request, route string, answer http.HandlerFunc) {
	ctx, record := watch.Begin(r.Context(), cmp.Or(route, "none"), propagation.HeaderCarrier(r.Header))
	w.Header().Set(watch.IDHeader, record.ID)
	noted := &statusWriter{ResponseWriter: w, status: http.StatusOK}
	defer func() {
		level := g.Service.AccessLevel()
		if noted.status == http.StatusOK && (g.Probes[r.URL.Path] || r.URL.Path == "/metrics") { // they come every few seconds
			level = slog.LevelDebug
		}
		failed := noted.status >= http.StatusInternalServerError
		record.End(g.Service.Models.Logger, level, attribute.Int("http.response.status_code", noted.status), failed)
	}()
	answer(noted, r.WithContext(ctx))
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap is for [http.ResponseController].
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
