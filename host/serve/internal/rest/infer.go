package rest

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
	"github.com/tenon-runtime/tenon/host/serve/internal/web"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const (
	jsonLengthHeader = "Inference-Header-Content-Length"
	binaryOutputsKey = "binary_data_output"
)

func (h *handler) infer(w http.ResponseWriter, r *http.Request) {
	request, err := h.decode(r)
	var wantsBinary func(string) bool
	if err == nil {
		wantsBinary, err = binaryOutputs(request.InferRequest)
	}
	if err == nil {
		err = h.answer(r.Context(), w, request, wantsBinary)
	} else {
		h.CountRefusal(r.PathValue("name"), err)
	}
	if err != nil {
		web.Refuse(w, r, err)
	}
}

// answer writes nothing if it fails.
func (h *handler) answer(ctx context.Context, w http.ResponseWriter, request inference.Request, wantsBinary func(string) bool) error {
	reply, err := h.Infer(ctx, request)
	if err != nil {
		return err
	}
	defer reply.Release()
	encoded := &response{}
	defer encoded.release()
	if err := encoded.encode(reply, wantsBinary); err != nil {
		return err
	}
	encoded.send(w)
	return nil
}

func (h *handler) decode(r *http.Request) (decoded inference.Request, err error) {
	jsonLength := -1
	if text := r.Header.Get(jsonLengthHeader); text != "" {
		if jsonLength, err = strconv.Atoi(text); err != nil || jsonLength < 0 {
			return decoded, inference.Invalid("expected %s to be a number of bytes, got %.40q", jsonLengthHeader, text)
		}
	}
	body := web.BodyOf(r)
	decoded.Claim = body.Claim
	if err := body.Claim.Cover(0); err != nil {
		return decoded, err
	}
	if jsonLength == 0 {
		decoded.InferRequest, decoded.Data, err = h.readRawBody(body, modelOf(r))
		return decoded, err
	}
	request, err := readRequest(body, jsonLength)
	if err != nil {
		return decoded, err
	}
	decoded.Data = request
	decoded.InferRequest, err = request.message(modelOf(r))
	return decoded, err
}

// binaryOutputs returns a test of whether the client wants an output after the JSON.
func binaryOutputs(r *pb.InferRequest) (func(name string) bool, error) {
	all, err := inference.Parameters(r.GetParameters()).Flag(binaryOutputsKey, false)
	differs := map[string]bool{}
	for _, out := range r.GetOutputs() {
		own, ownErr := inference.Parameters(out.GetParameters()).Flag("binary_data", all)
		differs[out.GetName()], err = own != all, cmp.Or(err, ownErr)
	}
	return func(name string) bool { return all != differs[name] }, err
}

// response is the JSON of a reply, and the raw tensors that follow it.
type response struct {
	text []byte
	raw  []*tensor.Tensor
}

func (r *response) encode(reply *inference.Reply, wantsBinary func(string) bool) error {
	r.field(`{"model_name":`, reply.ModelName)
	r.field(`,"model_version":`, reply.ModelVersion)
	if reply.Id != "" {
		r.field(`,"id":`, reply.Id)
	}
	r.text = append(r.text, `,"outputs":[`...)
	for i, out := range reply.Outputs {
		if i > 0 {
			r.text = append(r.text, ',')
		}
		r.field(`{"name":`, out.Name)
		r.field(`,"datatype":`, out.Datatype)
		r.field(`,"shape":`, out.Shape)
		if err := r.encodeData(reply.Tensors[i], wantsBinary(out.Name)); err != nil {
			return inference.Invalid("output %q: %v", out.Name, err)
		}
		r.text = append(r.text, '}')
	}
	r.text = append(r.text, "]}"...)
	return nil
}

func (r *response) encodeData(t *tensor.Tensor, binary bool) (err error) {
	switch {
	case t == nil: // in shared memory; Triton's C++ client takes any parameters for a binary output's
	case binary:
		if t, err = inference.Raw(t); err == nil {
			r.raw = append(r.raw, t)
			r.field(`,"parameters":`, map[string]int{binarySizeKey: sizeOf(t)})
		}
	default:
		r.text, err = appendElements(append(r.text, `,"data":`...), t)
	}
	return err
}

func (r *response) field(prefix string, v any) { r.text = appendJSON(append(r.text, prefix...), v) }

func sizeOf(t *tensor.Tensor) int { return t.DType().Size(t.Len()) }

func (r *response) send(w http.ResponseWriter) {
	size, header := len(r.text), w.Header()
	header.Set("Content-Type", "application/json")
	if len(r.raw) > 0 {
		header.Set("Content-Type", "application/octet-stream")
		header.Set(jsonLengthHeader, strconv.Itoa(size))
	}
	for _, t := range r.raw {
		size += sizeOf(t)
	}
	header.Set("Content-Length", strconv.Itoa(size))
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(web.Transfer)) // a wrapped writer may have none
	write := func(data []byte) error {
		_, err := w.Write(data)
		return err
	}
	err := write(r.text)
	for i := 0; i < len(r.raw) && err == nil; i++ {
		err = r.raw[i].ViewBytes(write)
	}
}

func (r *response) release() {
	for _, t := range r.raw {
		t.Release()
	}
}
