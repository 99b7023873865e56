package host

import (
	"fmt"

	"github.com/tenon-runtime/tenon/host/internal/config"
)

// ParseConfig is [ReadConfig] for the content of a file, such as one that go:embed holds.
// Paths stay as they are written, so [FromFS] finds them in its file system.
func ParseConfig(content []byte) (Config, error) {
	const name = "config"
	var c Config
	if err := config.Parse(name, content, &c); err != nil {
		return Config{}, err
	}
	if err := c.check(); err != nil {
		return Config{}, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}
