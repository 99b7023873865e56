package access

import (
	"crypto/tls"
	"log/slog"
	"os"
	"sync"
	"time"
)

// TLS returns the settings for a certificate and its key, or nil with no paths. It reads
// the files again when they change, so renewing a certificate needs no restart.
func TLS(certPath, keyPath string, logger *slog.Logger) (*tls.Config, error) {
	if certPath == "" && keyPath == "" {
		return nil, nil
	}
	c := &certificate{paths: [2]string{certPath, keyPath}}
	if _, err := c.current(); err != nil {
		return nil, err
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := c.current()
		if err != nil {
			logger.Warn("keeping the old certificate", "error", err)
		}
		return pair, nil
	}}, nil
}

type certificate struct {
	paths [2]string

	mu      sync.Mutex
	changed [2]time.Time
	pair    *tls.Certificate
}

// current returns the latest pair that could be read, and the error of a newer one.
func (c *certificate) current() (*tls.Certificate, error) {
	var changed [2]time.Time
	for i, path := range c.paths {
		if info, err := os.Stat(path); err == nil {
			changed[i] = info.ModTime()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pair != nil && changed == c.changed {
		return c.pair, nil
	}
	pair, err := tls.LoadX509KeyPair(c.paths[0], c.paths[1])
	c.changed = changed
	if err == nil {
		c.pair = &pair
	}
	return c.pair, err
}
