package serve_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const jsonLength = "Inference-Header-Content-Length"

// echoes serves a vector's identity under the name of each datatype, and two more models.
func echoes() host.Config {
	pair := graph.New()
	x, by := pair.Input("x", tensor.Float32, graph.Any, 2), pair.Input("by", tensor.Float32)
	pair.Output("y", x.Mul(by))
	pair.Output("sum", x.Sum().Squeeze(0, 1))
	models := map[string]host.ModelConfig{"pair": {Graph: pair}, "matrix": echo(tensor.Int32, graph.Any, graph.Any)}
	for dtype := range abi.BFloat16 + 1 {
		if name := inference.Datatype(dtype); name != "" {
			models[name] = echo(dtype, graph.Any)
		}
	}
	return host.Config{Models: models, Serve: host.ServeConfig{MaxRequest: 1 << 20}}
}

func binaryRequest(datatype string, length, size int, data string) (body, header, value string) {
	text := fmt.Sprintf(`{"parameters":{"binary_data_output":true},"inputs":[{"name":"x","datatype":%q,"shape":[%d],"parameters":{"binary_data_size":%d}}]}`,
		datatype, length, size)
	return text + data, jsonLength, strconv.Itoa(len(text))
}

func (f *fixture) postBinary(datatype string, length, size int, data string) reply {
	body, header, value := binaryRequest(datatype, length, size, data)
	return f.post(datatype, body, header, value)
}

func compress[W io.WriteCloser](newWriter func(io.Writer) W, text string) string {
	var packed bytes.Buffer
	w := newWriter(&packed)
	must(io.WriteString(w, text))
	w.Close()
	return packed.String()
}

func TestJSONKeepsEveryValue(t *testing.T) {
	f := start(t, echoes())
	for datatype, data := range map[string]string{
		"BOOL": `[true,false,true]`, "BYTES": `["","a\"]\\","✓ NaN"]`,
		"INT8": `[-128,0,127]`, "INT16": `[-32768,0,32767]`, "INT32": `[-2147483648,0,2147483647]`,
		"UINT8": `[0,1,255]`, "UINT16": `[0,1,65535]`, "UINT32": `[0,1,4294967295]`,
		"INT64": `[-9223372036854775808,9007199254740993,9223372036854775807]`, "UINT64": `[0,9007199254740993,18446744073709551615]`,
		"FP32": `["NaN","Infinity","-Infinity"]`, "FP64": `[0.1,-0.0,5e-324]`, "FP16": `[0.5,65504,"NaN"]`, "BF16": `[1,-2.5,256]`,
	} {
		f.post(datatype, vectorJSON(datatype, 3, data)).is(200, fmt.Sprintf(`"datatype":%q,"shape":[3],"data":%s}`, datatype, data))
		f.post(datatype, vectorJSON(datatype, 0, "[]")).is(200, `"shape":[0],"data":[]`)
	}
	f.post("FP32", vectorJSON("FP32", 4, `[NaN, -Infinity,Infinity,0.1]`)).is(200, `["NaN","-Infinity","Infinity",0.1]`)
	f.post("INT64", "\uFEFF"+vectorJSON("INT64", 2, `[2.0,1e3]`)).is(200, `[2,1000]`)
	for _, by := range []string{`"shape":[],"data":[3]`, `"shape":[],"data":3`, `"shape":[1],"data":[3]`} {
		f.post("pair", `{"id":"a","inputs":[{"name":"by","datatype":"FP32",`+by+`},{"name":"x","datatype":"FP32","shape":[2,2],"data":[[1,2],[3,4]]}]}`).
			is(200, `{"model_name":"pair","model_version":"1","id":"a","outputs":[{"name":"y","datatype":"FP32","shape":[2,2],"data":[3,6,9,12]},`+
				`{"name":"sum","datatype":"FP32","shape":[],"data":[10]}]}`)
	}
	f.post("matrix", `{"inputs":[{"name":"x","datatype":"INT32","shape":[2,2],"data":[1,7,5,5]}],"outputs":[{"name":"y","parameters":{"classification":9}}]}`).
		is(200, `"datatype":"BYTES","shape":[4],"data":["7:1","5:2","5:3","1:0"]`)
}

func TestBinaryTensors(t *testing.T) {
	f := start(t, echoes())
	wantTail := func(r reply, want string) {
		t.Helper()
		length, _ := strconv.Atoi(r.header.Get(jsonLength))
		r.is(200, fmt.Sprintf(`"binary_data_size":%d}`, len(want)))
		if r.body[length:] != want {
			t.Errorf("got %q after the JSON, want %q", r.body[length:], want)
		}
	}
	numbers, texts := string(abi.Bytes([]int64{1, -2})), "\x02\x00\x00\x00\xff\x00\x00\x00\x00\x00"
	wantTail(f.postBinary("INT64", 2, len(numbers), numbers), numbers)
	wantTail(f.postBinary("BYTES", 2, len(texts), texts), texts)
	wantTail(f.post("INT64", numbers, jsonLength, "0"), numbers)
	wantTail(f.post("BYTES", "abc", jsonLength, "0"), "\x03\x00\x00\x00abc")
	body, header, value := binaryRequest("INT64", 2, len(numbers), numbers)
	wantTail(f.post("INT64", compress(gzip.NewWriter, body), header, value, "Content-Encoding", "gzip"), numbers)
	wantTail(f.post("INT64", compress(zlib.NewWriter, body), header, value, "Content-Encoding", "deflate"), numbers)
	wantTail(f.post("pair", `{"parameters":{"binary_data_output":true},"inputs":[{"name":"by","datatype":"FP32","shape":[],"data":[3]},
		{"name":"x","datatype":"FP32","shape":[1,2],"data":[1,2]}],"outputs":[{"name":"sum","parameters":{"binary_data":false}},{"name":"y"}]}`).
		is(200, `"data":[3]`), string(abi.Bytes([]float32{3, 6})))
}

func TestBadRequestsAreNamed(t *testing.T) {
	f := start(t, echoes())
	const x = `{"name":"x","datatype":"INT32","shape":[1,1],"data":[1]}`
	with := func(shape, data string) string {
		return `{"inputs":[{"name":"x","datatype":"INT32","shape":` + shape + `,"data":` + data + `}]}`
	}
	for body, want := range map[string]string{
		``:                                     "invalid JSON",
		`{"inputs":[`:                          "invalid JSON at byte 11",
		`[]`:                                   "expected an object",
		`{"inputs":7}`:                         `expected an array in the JSON's ".inputs"`,
		`{}`:                                   `input "x", of int32`,
		`{"inputs":[{"name":"z","shape":[]}]}`: `there is no input "z"; the inputs are ["x"]`,
		`{"inputs":[` + x + `,` + x + `]}`:     `input "x" is given twice`,
		`{"inputs":[` + x + `],"outputs":[{"name":"z"}]}`:        `there is no output "z"`,
		`{"inputs":[` + x + `],"parameters":{"priority":-1}}`:    "the parameter priority",
		`{"inputs":[` + x + `],"parameters":{"timeout":"soon"}}`: "the parameter timeout",
		vectorJSON("FP32", 1, "[1]"):                             `input "x": expected the datatype INT32, got "FP32"`,
		with("[2]", "[1,2]"):                                     `input "x": expected int32[`,
		with(`[1,"2"]`, "[1]"):                                   `input "x": expected a shape`,
		with("[1,-1]", "[1]"):                                    `input "x"`,
		with("[4294967296,4294967296]", "[]"):                    `input "x"`,
		with("[100000,100000]", "[1]"):                           `input "x": shape [100000 100000] needs 10000000000 elements`,
		with("[1,1]", "[1,2]"):                                   `input "x": shape [1 1] needs 1 elements, and more`,
		with("[1,1]", "null"):                                    `input "x": expected either data or`,
		with("[1,1]", "[2147483648]"):                            `input "x": element 0 is 2147483648, which is no INT32`,
		with("[1,2]", "[1,1.5]"):                                 `element 1 is 1.5`,
		with("[1,1]", "[NaN]"):                                   `element 0 is "NaN"`,
		with("[1,1]", "[{}]"):                                    `input "x": its data holds an object`,
		with("[2,2]", "[[1,2,3],[4]]"):                           `input "x": its data is ragged`,
		with("[2,2]", "[1,2,[3,4]]"):                             `ragged`,
		with("[2,2]", "[[1,2],3,4]"):                             `ragged`,
		with("[3,2]", "[[1,2,3],[4,5,6]]"):                       `nested as [2 3], and its shape is [3 2]`,
		with("[1,1]", strings.Repeat("[", 100_000)):              "nested more than 100 deep",
		`{"inputs":[{}` + strings.Repeat(",{}", 100_000) + `]}`:  "more than 65536 items",
	} {
		f.post("matrix", body).is(400, want)
	}
	f.post("FP32", vectorJSON("FP32", 1, "[1e39]")).is(400, "no FP32")
	f.post("UINT64", vectorJSON("UINT64", 1, "[-1]")).is(400, "no UINT64")
	f.post("INT64", vectorJSON("INT64", 1, "[9223372036854775808]")).is(400, "no INT64")
	f.postBinary("INT32", 2, 4, "abcd").is(400, `input "x": INT32 of shape [2] takes 8 bytes`)
	f.postBinary("INT32", 2, 8, "abcd").is(400, `input "x": the body ends after 4 of its 8 bytes`)
	f.postBinary("INT32", 1, 4, "abcde").is(400, "goes on after")
	f.postBinary("BOOL", 1, 1, "\x02").is(400, `input "x": a bool is`)
	f.postBinary("BYTES", 1, 5, "\xff\xff\xff\xffa").is(400, `input "x": string 0 has the length 4294967295`)
	f.post("INT32", "abc", jsonLength, "0").is(400, `input "x"`)
	f.post("INT32", "{}", jsonLength, "3").is(400, "has only 2 bytes")
	f.post("INT32", "{}", jsonLength, "-1").is(400, jsonLength)
	f.post("INT32", "{}", "Content-Encoding", "gzip").is(400, "decompressed")
	f.post("INT32", "{}", "Content-Encoding", "br").is(400, "gzip or deflate")
	f.post("absent", "{}").is(404, `there is no model "absent"`)
	f.post("INT32/versions/2", "{}").is(404, "at version 1")
	f.get("/v2/models/INT32/infer").is(405, "POST")
	f.get("/v1").is(404, "no route")
	if held := f.metric("tenon_request_bytes"); held != 0 {
		t.Errorf("%v bytes are still claimed", held)
	}
}

func TestLargeBodiesAreRefused(t *testing.T) {
	f := start(t, echoes())
	large := strings.Repeat(" ", 8<<20)
	f.post("INT32", large).is(413, "limit of 1")
	f.post("INT32", compress(gzip.NewWriter, large), "Content-Encoding", "gzip").is(413, "limit of 1")
	f.postBinary("UINT8", 1<<40, 1<<40, "").is(413, `input "x"`)

	conn := must(net.Dial("tcp", strings.TrimPrefix(f.url, "http://")))
	defer conn.Close()
	fmt.Fprint(conn, "POST /v2/models/INT32/infer HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n")
	if response := must(http.ReadResponse(bufio.NewReader(conn), nil)); response.StatusCode != 413 {
		t.Errorf("a body that was only announced got %s", response.Status)
	}
}

func TestDescriptions(t *testing.T) {
	model := echo(tensor.String, graph.Any, 3)
	model.Batch.MaxSize = 4
	f := start(t, serving(model, host.ServeConfig{}))
	f.get("/v2").is(200, `"name":"tenon"`, `"binary_tensor_data"`)
	f.get("/v2/health/live").is(200, `{"live":true}`)
	f.get("/v2/health/ready").is(200, `{"ready":true}`)
	f.get("/v2/models/m/versions/1/ready").is(200, `"ready":true`)
	f.get("/v2/models/absent/ready").is(404, `"ready":false`)
	f.get("/v2/models/m").is(200, `"inputs":[{"datatype":"BYTES","name":"x","shape":[-1,3]}]`, `"outputs":[{"datatype":"BYTES"`, `"versions":["1"]`)
	f.get("/v2/models/m/config").is(200, `"max_batch_size":4`, `"data_type":"TYPE_STRING","dims":[3]`)
	f.post("m", `{"inputs":[{"name":"x","datatype":"BYTES","shape":[2,3],"data":["","","","","",""]}]}`).is(200)
	f.post("m", `{}`).is(400)
	f.get("/v2/models/stats").is(200, `"execution_count":1,"inference_count":2`, `"cache_hit":{"count":0,"ns":0}`,
		`"fail":{"count":1,`, `"queue":{"count":1,`, `"batch_size":2`)
	f.get("/metrics").is(200, `tenon_requests_total{code="InvalidArgument",model="m"} 1`, `tenon_request_seconds_count{model="m"} 1`,
		`tenon_rows_total{model="m"} 2`, `tenon_device_healthy{device="cpu"} 1`)
}

func TestTheStatusPageKeepsNamesAsText(t *testing.T) {
	const name = `<script>"&#</script>`
	f := start(t, host.Config{Models: map[string]host.ModelConfig{name: doubling()}})
	page := f.get("/").is(200, "&lt;script&gt;", `memory.svg?model=%3cscript%3e%22%26%23%3c%2fscript%3e"`)
	picture := f.get("/memory.svg?model=%3cscript%3e%22%26%23%3c%2fscript%3e").is(200, "&lt;script&gt;", "x float32[1]", "lower bound")
	missing := f.get("/memory.svg?model=%3cscript%3e").is(200, "No picture")
	if all := page.body + picture.body + missing.body; strings.Contains(all, "<script") {
		t.Errorf("the name became markup in %s", all)
	}
}
