package host

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// ServeConfig has the settings of package serve and of `tenon serve`.
type ServeConfig struct {
	// HTTP and GRPC are where `tenon serve` listens: HOST:PORT, or "off". The defaults
	// are 127.0.0.1:8000 and 127.0.0.1:8001.
	HTTP string `toml:"http"`
	GRPC string `toml:"grpc"`
	// TLSCert and TLSKey are PEM files. With them, both protocols use TLS.
	TLSCert string `toml:"tls_cert"`
	TLSKey  string `toml:"tls_key"`
	// TokenFile holds the bearer token that every request but a health check must carry.
	TokenFile string `toml:"token_file"`
	// AllowedHosts are the names, besides loopback's, that an HTTP request's Host may have.
	// "*" allows any. With none, a server that has no token answers only to loopback's names
	// if it listens on loopback, and otherwise refuses public names only from browsers.
	AllowedHosts []string `toml:"allowed_hosts"`
	// AllowedOrigins are the web origins, such as "https://app.example.com", whose pages may
	// call the server from a browser. "*" allows any.
	AllowedOrigins []string `toml:"allowed_origins"`
	// AllowChanges lets clients load and unload models, and set variables.
	AllowChanges bool `toml:"allow_changes"`
	// ChangeTokenFile holds a token that those changes need. It also passes for TokenFile's.
	ChangeTokenFile string `toml:"change_token_file"`
	// SharedMemory lets clients pass tensors in shared memory of their own. They can then
	// read and write every such object that the server's user can.
	SharedMemory bool `toml:"shared_memory"`
	// MaxRequest bounds one request, after decompression. The default is 64 MiB.
	MaxRequest Size `toml:"max_request"`
	// RequestMemory bounds the size of all the requests under way. The default is 16
	// times MaxRequest, and at least 1 GiB.
	RequestMemory Size `toml:"request_memory"`
	// Queue is how many requests of each priority may wait for one model. The default is 256.
	Queue int `toml:"queue"`
	// Timeout bounds each inference, with its wait. With 0 only the client does.
	Timeout Duration `toml:"timeout"`
	// Drain is how long requests may take to finish once the server stops. The default
	// is 25 seconds.
	Drain Duration `toml:"drain"`
	// Quiet leaves the line for each request out of the log.
	Quiet bool `toml:"quiet"`
	// Batch is for the targets that are no model or plan of the config, such as those in
	// a folder. One that it does not suit is served without.
	Batch BatchConfig `toml:"batch"`
}

// BatchConfig has the server join requests along their first axis, where the graph proves
// that their rows do not affect each other.
type BatchConfig struct {
	// MaxSize is the most rows that requests are joined into. With 0 none is joined.
	MaxSize int `toml:"max_size"`
	// MaxDelay is how long a request may wait for others while the model is idle.
	MaxDelay Duration `toml:"max_delay"`
	// Mask names the input that is 0 where a row is padding, which lets rows of different
	// lengths be joined. The default is "attention_mask", if there is such an input.
	Mask string `toml:"mask"`
}

const (
	maxQueue     = 1 << 20
	maxBatchSize = 1 << 20
	// maxRequestSize is where protobuf stops.
	maxRequestSize = 1<<31 - 1
)

func (s ServeConfig) check() error {
	err := cmp.Or(checkRange("queue", s.Queue, maxQueue), checkDuration("timeout", s.Timeout), checkDuration("drain", s.Drain), s.Batch.check())
	switch {
	case (s.TLSCert == "") != (s.TLSKey == ""):
		err = errors.New("expected both tls_cert and tls_key, or neither")
	case s.MaxRequest != 0 && (s.MaxRequest < minMemory || s.MaxRequest > maxRequestSize):
		err = fmt.Errorf(`expected a max_request of at least 1 KiB and under 2 GiB, as in "64MiB", got %d bytes`, s.MaxRequest)
	case s.RequestMemory != 0 && s.RequestMemory < max(s.MaxRequest, minMemory):
		err = fmt.Errorf("expected a request_memory of at least 1 KiB and max_request, got %d bytes", s.RequestMemory)
	}
	for _, name := range s.AllowedHosts {
		if u, bad := url.Parse("//" + name); name != "*" && (bad != nil || u.Host != name || name == "" || strings.Contains(name, "*")) {
			err = fmt.Errorf(`expected allowed_hosts to have names such as "models.example.com", or "*", got %q`, name)
		}
	}
	for _, origin := range s.AllowedOrigins {
		u, bad := url.Parse(origin)
		if origin != "*" && (bad != nil || u.Host == "" || strings.Contains(origin, "*") ||
			!strings.EqualFold(strings.TrimSuffix(origin, "/"), u.Scheme+"://"+u.Host)) {
			err = fmt.Errorf(`expected allowed_origins to have origins such as "https://app.example.com", or "*", got %q`, origin)
		}
	}
	if err != nil {
		return fmt.Errorf("serve: %w", err)
	}
	return nil
}

func (b BatchConfig) check() error {
	if b.MaxSize == 0 && b != (BatchConfig{}) {
		return errors.New("its batch has no max_size")
	}
	return cmp.Or(checkRange("batch.max_size", b.MaxSize, maxBatchSize), checkDuration("batch.max_delay", b.MaxDelay))
}

func checkDuration(key string, d Duration) error {
	if d < 0 {
		return fmt.Errorf("expected a %s of 0 or more, got %v", key, time.Duration(d))
	}
	return nil
}
