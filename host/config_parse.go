package host

import (
	"fmt"
	"math"

	"github.com/tenon-runtime/tenon/host/internal/config"
)

// ParseConfig is [ReadConfig] for the content of a file, such as one that go:embed holds.
// Paths stay as they are written, so [FromFS] finds them in its file system.
func ParseConfig(content []byte) (Config, error) {
	const name = "config"
	c, err := decodeConfig(func(into any) error { return config.Parse(name, content, into) })
	if err != nil {
		return Config{}, err
	}
	if err := c.check(); err != nil {
		return Config{}, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

// decodeConfig tells a file that leaves out limits.memory, and so gets the default, from
// one that sets it to 0 for no limit.
func decodeConfig(decode func(into any) error) (Config, error) {
	const leftOut = math.MinInt64
	c := Config{Limits: Limits{Memory: leftOut}}
	err := decode(&c)
	switch c.Limits.Memory {
	case leftOut:
		c.Limits.Memory = 0
	case 0:
		c.Limits.Memory = maxMemory
	}
	return c, err
}
