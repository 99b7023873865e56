package inference

import (
	"math"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tenon-runtime/tenon/host"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
)

// Parameters are the settings of a request or of a tensor. Unknown ones are ignored, but by a checkpoint.
type Parameters map[string]*pb.Parameter

// Count returns a parameter that must be a whole number, or 0 if it is absent. Clients
// differ on whether they send one as signed.
func (p Parameters) Count(key string) (int, error) {
	parameter, given := p[key]
	switch choice := parameter.GetChoice().(type) {
	case *pb.Parameter_Int64Param:
		if choice.Int64Param >= 0 {
			return int(choice.Int64Param), nil
		}
	case *pb.Parameter_Uint64Param:
		return int(min(choice.Uint64Param, math.MaxInt)), nil
	}
	if given {
		return 0, Invalid("expected the parameter %s to be an integer of 0 or more", key)
	}
	return 0, nil
}

// Flag returns a boolean parameter. If it is absent, the result is fallback.
func (p Parameters) Flag(key string, fallback bool) (bool, error) {
	parameter, given := p[key]
	if choice, ok := parameter.GetChoice().(*pb.Parameter_BoolParam); ok {
		return choice.BoolParam, nil
	} else if given {
		return false, Invalid("expected the parameter %s to be true or false", key)
	}
	return fallback, nil
}

// protocolKeys are the parameters that the protocol's clients send for themselves.
var protocolKeys = []string{"priority", "timeout", "binary_data_output", "content_type", "triton_enable_empty_final_response"}

// settings returns the rest of a request's parameters, which are those of a checkpoint's task.
func (p Parameters) settings() (settings host.Settings) {
	for key, parameter := range p {
		if slices.Contains(protocolKeys, key) {
			continue
		}
		if settings == nil {
			settings = host.Settings{}
		}
		settings[key] = nil
		parameter.ProtoReflect().Range(func(_ protoreflect.FieldDescriptor, choice protoreflect.Value) bool {
			settings[key] = choice.Interface()
			return false
		})
	}
	return settings
}

// Boolean makes a parameter.
func Boolean(b bool) *pb.Parameter {
	return &pb.Parameter{Choice: &pb.Parameter_BoolParam{BoolParam: b}}
}

// Integer makes a parameter.
func Integer(n int) *pb.Parameter {
	return &pb.Parameter{Choice: &pb.Parameter_Int64Param{Int64Param: int64(n)}}
}
