package serve_test

import (
	"path/filepath"
	"testing"

	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/tenon-runtime/tenon/host"
)

func TestGRPCHealthNeedsNoTokenAndFollowsDraining(t *testing.T) {
	f := start(t, serving(doubling(), host.ServeConfig{TokenFile: write(t, filepath.Join(t.TempDir(), "token"), "s3cret")}))
	health := healthpb.NewHealthClient(f.conn)
	if now, err := health.Check(t.Context(), &healthpb.HealthCheckRequest{}); now.GetStatus() != healthpb.HealthCheckResponse_SERVING {
		t.Fatalf("got %v, %v", now, err)
	}
	_, err := health.Check(t.Context(), &healthpb.HealthCheckRequest{Service: "absent"})
	wantStatus(t, err, codes.NotFound, "absent")

	watch := must(health.Watch(t.Context(), &healthpb.HealthCheckRequest{Service: "inference.GRPCInferenceService"}))
	before := must(watch.Recv()).GetStatus()
	if err := f.stop(); err != nil {
		t.Fatal(err)
	}
	if after := must(watch.Recv()).GetStatus(); before != healthpb.HealthCheckResponse_SERVING || after != healthpb.HealthCheckResponse_NOT_SERVING {
		t.Errorf("the status went from %v to %v", before, after)
	}
}

func TestEachReplyOfAStreamIsMarkedFinal(t *testing.T) {
	stream := start(t, serving(doubling(), host.ServeConfig{})).stream()
	for _, model := range []string{"m", "absent"} {
		must(0, stream.Send(floatsRequest(model, 1)))
		if r := must(stream.Recv()); !r.GetInferResponse().GetParameters()["triton_final_response"].GetBoolParam() {
			t.Errorf("%s got %v", model, r)
		}
	}
}
