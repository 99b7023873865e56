// Package rest has the HTTP routes of the Open Inference Protocol. It decodes JSON and binary
// tensors, calls package inference, and encodes the reply.
package rest

import (
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/web"
)

type handler struct {
	*inference.Service
	mux *http.ServeMux
}

// Register adds the protocol's routes to those behind a guard.
func Register(guard *web.Guard) {
	h := &handler{guard.Service, guard.Routes}
	guard.Probes["/v2/health/live"], guard.Probes["/v2/health/ready"] = true, true
	h.route("GET /v2", plain(h.ServerMetadata))
	h.route("GET /v2/health/live", plain(h.ServerLive))
	h.mux.HandleFunc("GET /v2/health/ready", h.serverReady)
	h.route("GET /v2/models/stats", ofModel(h.ModelStatistics))
	for _, model := range []string{"/v2/models/{name}", "/v2/models/{name}/versions/{version}"} {
		h.route("GET "+model, ofModel(h.ModelMetadata))
		h.route("GET "+model+"/config", h.config)
		h.route("GET "+model+"/stats", ofModel(h.ModelStatistics))
		h.mux.HandleFunc("GET "+model+"/ready", h.modelReady)
		h.mux.HandleFunc("POST "+model+"/infer", h.infer)
	}
	h.route("POST /v2/repository/index", h.index)
	h.route("POST /v2/repository/models/{name}/load", change(h.RepositoryModelLoad))
	h.route("POST /v2/repository/models/{name}/unload", change(h.RepositoryModelUnload))
	h.route("POST /v2/systemsharedmemory/region/{name}/register", h.register)
	for _, region := range []string{"", "/region/{name}"} {
		h.route("GET /v2/systemsharedmemory"+region+"/status", h.regions)
		h.route("POST /v2/systemsharedmemory"+region+"/unregister", ofRegion(h.SystemSharedMemoryUnregister))
		h.route("POST /v2/cudasharedmemory"+region+"/unregister", ofRegion(h.CudaSharedMemoryUnregister))
	}
}

// control answers a request that is no inference, with a message or a slice of them.
type control func(*http.Request) (any, error)

func (h *handler) route(pattern string, answer control) {
	h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if reply, err := answer(r); err != nil {
			web.Refuse(w, r, err)
		} else if message, ok := reply.(proto.Message); ok {
			web.WriteJSON(w, http.StatusOK, plainMessage(message.ProtoReflect()))
		} else {
			web.WriteJSON(w, http.StatusOK, reply)
		}
	})
}

// readControl reads the body of a request that is no inference. It may be empty.
func readControl(r *http.Request, into any) error {
	text, err := io.ReadAll(r.Body)
	if err != nil || len(text) == 0 {
		return err
	}
	return unmarshal(text, into)
}

func plain[R proto.Message](call func(context.Context, *pb.Empty) (R, error)) control {
	return func(r *http.Request) (any, error) { return call(r.Context(), &pb.Empty{}) }
}

func ofModel[R proto.Message](call func(context.Context, *pb.ModelName) (R, error)) control {
	return func(r *http.Request) (any, error) { return call(r.Context(), modelOf(r)) }
}

func ofRegion(call func(context.Context, *pb.RegionName) (*pb.Empty, error)) control {
	return func(r *http.Request) (any, error) {
		return call(r.Context(), &pb.RegionName{Name: r.PathValue("name")})
	}
}

func modelOf(r *http.Request) *pb.ModelName {
	return &pb.ModelName{Name: r.PathValue("name"), Version: r.PathValue("version")}
}

func change(call func(context.Context, *pb.LoadRequest) (*pb.Empty, error)) control {
	return func(r *http.Request) (any, error) {
		var body struct{ Parameters map[string]any }
		if err := readControl(r, &body); err != nil {
			return nil, err
		}
		request := &pb.LoadRequest{ModelName: r.PathValue("name"), Parameters: map[string]*pb.Empty{}}
		for key := range body.Parameters {
			request.Parameters[key] = nil
		}
		return call(r.Context(), request)
	}
}

func (h *handler) serverReady(w http.ResponseWriter, _ *http.Request) {
	if reason := h.WhyNotReady(); reason != "" {
		web.WriteJSON(w, http.StatusServiceUnavailable, map[string]any{"ready": false, "error": "the server is not ready: " + reason})
		return
	}
	web.WriteJSON(w, http.StatusOK, map[string]any{"ready": true})
}

func (h *handler) modelReady(w http.ResponseWriter, r *http.Request) {
	code, model := http.StatusOK, modelOf(r)
	reply := map[string]any{"name": model.Name}
	if _, err := h.ModelMetadata(r.Context(), model); err != nil {
		code, reply["error"] = http.StatusNotFound, status.Convert(err).Message()
	} else if reason := h.WhyNotReady(); reason != "" {
		code, reply["error"] = http.StatusServiceUnavailable, "the server is not ready: "+reason
	}
	reply["ready"] = code == http.StatusOK
	web.WriteJSON(w, code, reply)
}

func (h *handler) config(r *http.Request) (any, error) {
	reply, err := h.ModelConfig(r.Context(), modelOf(r))
	return reply.GetConfig(), err
}

func (h *handler) index(r *http.Request) (any, error) {
	var body struct{ Ready bool }
	if err := readControl(r, &body); err != nil {
		return nil, err
	}
	index, err := h.RepositoryIndex(r.Context(), &pb.IndexRequest{Ready: body.Ready})
	return plainAll(index.GetModels()), err
}

func (h *handler) register(r *http.Request) (any, error) {
	var body struct {
		Key      string
		Offset   uint64
		ByteSize uint64 `json:"byte_size"`
	}
	if err := readControl(r, &body); err != nil {
		return nil, err
	}
	name := strings.ToValidUTF8(r.PathValue("name"), "?") // gRPC's clients list it too
	return h.SystemSharedMemoryRegister(r.Context(), &pb.Region{Name: name, Key: body.Key, Offset: body.Offset, ByteSize: body.ByteSize})
}

func (h *handler) regions(r *http.Request) (any, error) {
	reply, err := h.SystemSharedMemoryStatus(r.Context(), &pb.RegionName{Name: r.PathValue("name")})
	byName := func(a, b *pb.Region) int { return strings.Compare(a.Name, b.Name) }
	return plainAll(slices.SortedFunc(maps.Values(reply.GetRegions()), byName)), err
}
