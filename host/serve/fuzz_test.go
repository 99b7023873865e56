package serve_test

import (
	"encoding/json"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/tenon-runtime/tenon/host/serve/internal/inferencepb"
)

// FuzzHTTP expects valid JSON, and never the status of a fault in the server.
func FuzzHTTP(f *testing.F) {
	models := []string{"FP32", "INT64", "UINT8", "BOOL", "FP16", "BYTES", "pair", "matrix"}
	for i, data := range []string{`[1.5e3,NaN]`, `[[-1],[2]]`, `[0,255]`, `[true,0]`, `["Infinity",1]`, `["a\"","\u00e9"]`} {
		f.Add(uint8(i), vectorJSON(models[i], 2, data), "", false)
		text, _, _ := binaryRequest(models[i], 1, 4, "")
		f.Add(uint8(i), text, "\x00\x00\x00\x00", true)
		f.Add(uint8(i), "", "\x01\x00\x00\x00", true)
	}
	f.Add(uint8(7), `{"id":"a","parameters":{"priority":2},"inputs":[{"name":"x","datatype":"INT32","shape":[2,2],"data":[[1,7],[5,5]]}],`+
		`"outputs":[{"name":"y","parameters":{"classification":1}}]}`, "", false)
	server := start(f, echoes())
	f.Fuzz(func(t *testing.T, model uint8, text, tail string, binary bool) {
		request := httptest.NewRequest("POST", "/v2/models/"+models[int(model)%len(models)]+"/infer", strings.NewReader(text+tail))
		if binary {
			request.Header.Set(jsonLength, strconv.Itoa(len(text)))
		}
		recorder := httptest.NewRecorder()
		server.ServeHTTP(recorder, request)
		answer := recorder.Body.Bytes()
		if length, err := strconv.Atoi(recorder.Header().Get(jsonLength)); err == nil {
			answer = answer[:length]
		}
		if recorder.Code == 500 || !json.Valid(answer) {
			t.Errorf("got %d %s", recorder.Code, answer)
		}
	})
}

// FuzzGRPC sends any bytes as a request.
func FuzzGRPC(f *testing.F) {
	classified := floatsRequest("FP32", 1, 2)
	classified.Outputs = []*pb.InferRequest_Output{{
		Name: "y", Parameters: map[string]*pb.Parameter{"classification": {Choice: &pb.Parameter_Int64Param{Int64Param: 1}}},
	}}
	texts := typedRequest("BYTES", nil)
	texts.RawInputContents = [][]byte{{1, 0, 0, 0, 'a', 0, 0, 0, 0}}
	for _, seed := range []*pb.InferRequest{
		classified, texts, typedRequest("INT8", &pb.Contents{IntContents: []int32{-1, 2}}),
		typedRequest("BYTES", &pb.Contents{BytesContents: [][]byte{{0xff}, {}}}),
	} {
		f.Add(must(proto.Marshal(seed)))
	}
	server := start(f, echoes())
	f.Fuzz(func(t *testing.T, data []byte) {
		request := &pb.InferRequest{}
		request.ProtoReflect().SetUnknown(data) // which is sent as it is
		if _, err := server.infer(t.Context(), request); status.Code(err) == codes.Internal || status.Code(err) == codes.Unknown {
			t.Error(err)
		}
	})
}

// FuzzTasks sends any body to the routes of checkpoints, and expects what FuzzHTTP does.
func FuzzTasks(f *testing.F) {
	paths := []string{"/v1/embeddings", "/v1/completions", "/v1/chat/completions", "/v1/rerank", "/predict", "/tokenize", "/"}
	for i, body := range []string{
		`{"input":["a"],"dimensions":2}`, `{"prompt":[[1],[2]],"n":2,"logprobs":1,"stop":"a"}`,
		`{"messages":[{"role":"user","content":[{"type":"text","text":"a"}]}],"max_tokens":2}`, `{"query":"q","documents":["a",{"text":"b"}]}`,
		`{"inputs":[["a"]],"top_k":1}`, `{"model":"embed","inputs":["é"]}`, `{"inputs":{"source_sentence":"a","sentences":["b"]},"parameters":{}}`,
	} {
		for path := range paths {
			f.Add(uint8(path), body)
		}
		f.Add(uint8(i), strings.ReplaceAll(body, `"a"`, "null"))
	}
	server := start(f, checkpoints(f))
	f.Fuzz(func(t *testing.T, path uint8, body string) {
		recorder := httptest.NewRecorder()
		server.ServeHTTP(recorder, httptest.NewRequest("POST", paths[int(path)%len(paths)], strings.NewReader(body)))
		if recorder.Code == 500 || !recorder.Flushed && !json.Valid(recorder.Body.Bytes()) {
			t.Errorf("got %d %s", recorder.Code, recorder.Body)
		}
	})
}
