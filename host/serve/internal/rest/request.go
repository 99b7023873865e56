package rest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/web"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const binarySizeKey = "binary_data_size"

// request is the JSON of an inference. Its binary tensors are still to be read from body.
type request struct {
	ID         string     `json:"id"`
	Parameters parameters `json:"parameters"`
	Inputs     []input    `json:"inputs"`
	Outputs    []struct {
		Name       string     `json:"name"`
		Parameters parameters `json:"parameters"`
	} `json:"outputs"`

	body *web.Body
}

type input struct {
	Name       string          `json:"name"`
	Datatype   string          `json:"datatype"`
	Shape      json.RawMessage `json:"shape"`
	Parameters parameters      `json:"parameters"`
	Data       json.RawMessage `json:"data"`
}

// parameters are read when they are needed, so that integers stay exact.
type parameters map[string]json.RawMessage

func (p parameters) typed() inference.Parameters {
	if len(p) == 0 {
		return nil
	}
	typed := inference.Parameters{}
	for key, raw := range p {
		parameter, text := &pb.Parameter{}, ""
		if n, err := strconv.ParseUint(string(raw), 10, 64); err == nil {
			parameter.Choice = &pb.Parameter_Uint64Param{Uint64Param: n}
		} else if raw[0] == 't' || raw[0] == 'f' {
			parameter.Choice = &pb.Parameter_BoolParam{BoolParam: raw[0] == 't'}
		} else if raw[0] == 'n' {
			continue
		} else {
			if json.Unmarshal(raw, &text) != nil { // a checkpoint's settings take any JSON as text
				text = string(raw)
			}
			parameter.Choice = &pb.Parameter_StringParam{StringParam: text}
		}
		typed[key] = parameter
	}
	return typed
}

// readRequest reads the JSON, which has jsonLength bytes, or with -1 is the whole body.
func readRequest(b *web.Body, jsonLength int) (*request, error) {
	var from io.Reader = b
	if jsonLength >= 0 {
		from = io.LimitReader(b, int64(jsonLength))
	}
	text, err := io.ReadAll(from)
	if err != nil {
		return nil, err
	}
	if len(text) < jsonLength {
		return nil, inference.Invalid("%s is %d, and the body has only %d bytes", jsonLengthHeader, jsonLength, len(text))
	}
	r := &request{body: b}
	return r, unmarshal(text, r)
}

// message returns the request without its elements.
func (r *request) message(model *pb.ModelName) (*pb.InferRequest, error) {
	m := &pb.InferRequest{ModelName: model.Name, ModelVersion: model.Version, Id: r.ID, Parameters: r.Parameters.typed()}
	for _, in := range r.Inputs {
		t := &pb.Tensor{Name: in.Name, Datatype: in.Datatype, Parameters: in.Parameters.typed()}
		if bytes.Count(in.Shape, []byte(",")) >= inference.MaxRank || bytes.Contains(in.Shape, []byte("null")) ||
			json.Unmarshal(in.Shape, &t.Shape) != nil {
			return nil, inference.Invalid("input %.100q: expected a shape of at most %d integers, got %.40q", in.Name, inference.MaxRank, in.Shape)
		}
		m.Inputs = append(m.Inputs, t)
	}
	for _, out := range r.Outputs {
		m.Outputs = append(m.Outputs, &pb.InferRequest_Output{Name: out.Name, Parameters: out.Parameters.typed()})
	}
	return m, nil
}

// Read takes an input from the JSON, or from the body straight into shared storage.
func (r *request) Read(index int, dtype tensor.DType, shape []int) (*tensor.Tensor, error) {
	in := r.Inputs[index]
	p := in.Parameters.typed()
	hasData := in.Data != nil && string(in.Data) != "null"
	if isBinary := p[binarySizeKey] != nil; isBinary == hasData {
		return nil, fmt.Errorf("expected either data or the parameter %s", binarySizeKey)
	} else if hasData {
		return parseElements(in.Data, dtype, shape)
	}
	size, err := p.Count(binarySizeKey)
	if err != nil {
		return nil, err
	}
	if want := dtype.Size(abi.Layout{Dims: shape}.Len()); size != want && dtype != tensor.String {
		return nil, fmt.Errorf("%s of shape %v takes %d bytes, and its %s is %d", in.Datatype, shape, want, binarySizeKey, size)
	}
	if err := r.body.Expect(size); err != nil {
		return nil, err
	}
	raw, err := tensor.Fill(tensor.Uint8, []int{size}, func(data []byte) error {
		n, err := io.ReadFull(r.body, data)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = fmt.Errorf("the body ends after %d of its %d bytes", n, size)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	defer raw.Release()
	return inference.FromRaw(raw, dtype, shape)
}

// End reads to the end of the body. Only then does net/http notice a client that hangs up.
func (r *request) End() error {
	r.Inputs = nil // the text need not wait in the queue
	if _, err := io.ReadFull(r.body, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return cmp.Or(err, inference.Invalid("the body goes on after its last binary input"))
	}
	return nil
}
