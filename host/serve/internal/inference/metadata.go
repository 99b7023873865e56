package inference

import (
	"context"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/version"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/repository"
	"github.com/tenon-runtime/tenon/host/serve/internal/triton"
	"github.com/tenon-runtime/tenon/internal/lists"
)

const (
	product  = "tenon"
	platform = "onnx_onnxv1" // the protocol's name for ONNX models
)

// ServerMetadata names the server and its extensions.
func (s *Service) ServerMetadata(context.Context, *pb.Empty) (*pb.Server, error) {
	extensions := []string{
		"binary_tensor_data", "classification", "model_configuration", "model_repository", "schedule_policy", "statistics",
	}
	if s.Settings().SharedMemory {
		extensions = append(extensions, "system_shared_memory")
	}
	return &pb.Server{Name: product, Version: version.Module(), Extensions: extensions}, nil
}

// ModelMetadata describes a model's inputs and outputs.
func (s *Service) ModelMetadata(_ context.Context, r *pb.ModelName) (*pb.Metadata, error) {
	m, err := s.Models.Acquire(r.GetName(), r.GetVersion())
	if err != nil {
		return nil, err
	}
	defer m.Release()
	versions := []string{m.Version}
	if e, _ := s.Models.Entry(m.Name); r.GetVersion() == "" && len(e.Serving) > 0 {
		versions = repository.Versions(e.Serving)
	}
	return &pb.Metadata{
		Name: m.Name, Versions: versions, Platform: platform, Inputs: describe(m.Inputs), Outputs: describe(m.Outputs),
	}, nil
}

func describe(ports []host.Port) (described []*pb.Metadata_Port) {
	for _, port := range ports {
		if port.Shape == nil { // the protocol cannot say that a rank is unknown
			port.Shape = []int{-1}
		}
		if datatype := datatypes[port.DType]; datatype != "" {
			described = append(described, &pb.Metadata_Port{Name: port.Name, Datatype: datatype, Shape: lists.Convert[int64](port.Shape)})
		}
	}
	return described
}

// ModelConfig describes a model in Triton's terms.
func (s *Service) ModelConfig(_ context.Context, r *pb.ModelName) (*pb.ConfigResponse, error) {
	m, err := s.Models.Acquire(r.GetName(), r.GetVersion())
	if err != nil {
		return nil, err
	}
	defer m.Release()
	config := &pb.Config{Name: m.Name, Platform: platform, Backend: product, MaxBatchSize: int32(m.MaxBatch())}
	if q := m.Queue; q.Layout != nil {
		config.DynamicBatching = &pb.Config_Batching{MaxQueueDelayMicroseconds: uint64(q.MaxDelay.Microseconds())}
	}
	// With a max_batch_size, dims leave the batch axis out.
	dims := func(p *pb.Metadata_Port) []int64 { return p.Shape[min(1, m.MaxBatch(), len(p.Shape)):] }
	for _, p := range describe(m.Inputs) {
		port, _ := find("input", m.Inputs, p.Name)
		in := &pb.Config_Input{Name: p.Name, DataType: configType(p), Dims: dims(p), Optional: port.Optional}
		if declared := triton.Find(m.Declared().Inputs, p.Name); declared != nil {
			in.Format = pb.Config_Input_Format(declared.Format)
		}
		config.Input = append(config.Input, in)
	}
	for _, p := range describe(m.Outputs) {
		config.Output = append(config.Output, &pb.Config_Output{Name: p.Name, DataType: configType(p), Dims: dims(p)})
	}
	return &pb.ConfigResponse{Config: config}, nil
}

func configType(p *pb.Metadata_Port) pb.Config_Type {
	return pb.Config_Type(pb.Config_Type_value["TYPE_"+strings.Replace(p.Datatype, "BYTES", "STRING", 1)])
}
