package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/config"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// ReadConfig reads a TOML file, in UTF-8 or UTF-16. An unknown key is an error. The
// paths in the file are relative to it, or start with ~, and come back absolute.
func ReadConfig(path string) (Config, error) {
	c, err := decodeConfig(func(into any) error { return config.Read(path, into) })
	if err != nil {
		return Config{}, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err == nil {
		err = errors.Join(c.resolvePaths(dir), c.check())
	}
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c *Config) resolvePaths(dir string) (failure error) {
	file := func(path string) string {
		if strings.Contains(path, "://") {
			return path
		}
		resolved, err := config.Resolve(dir, path)
		if err != nil {
			failure = fmt.Errorf("path %q: %w", path, err)
		}
		return resolved
	}
	target := func(name string) string {
		_, isModel := c.Models[name]
		_, isPlan := c.Plans[name]
		_, isOp := c.Ops[name]
		// A mistyped name stays a name, so that the error at load can say so.
		_, err := os.Stat(filepath.Join(dir, name))
		if isModel || isPlan || isOp || err != nil && !strings.ContainsAny(name, `./\`) {
			return name
		}
		return file(name)
	}
	c.Default = target(c.Default)
	c.Serve.TLSCert, c.Serve.TLSKey, c.Serve.TokenFile = file(c.Serve.TLSCert), file(c.Serve.TLSKey), file(c.Serve.TokenFile)
	c.Serve.ChangeTokenFile = file(c.Serve.ChangeTokenFile)
	for name, device := range c.Devices {
		if filepath.Base(device.Plugin) != device.Plugin {
			device.Plugin = file(device.Plugin)
			c.Devices[name] = device
		}
	}
	for name, op := range c.Ops {
		op.Wasm, op.Source = file(op.Wasm), file(op.Source)
		for granted, path := range op.Files {
			op.Files[granted] = file(path)
		}
		c.Ops[name] = op
	}
	for name, model := range c.Models {
		model.Path = file(model.Path)
		for stage, job := range model.Stages {
			job.Model, job.Op = target(job.Model), target(job.Op)
			model.Stages[stage] = job
		}
		c.Models[name] = model
	}
	for _, plan := range c.Plans {
		for i, job := range plan.Jobs {
			plan.Jobs[i].Model, plan.Jobs[i].Op = target(job.Model), target(job.Op)
		}
	}
	return failure
}

// UnmarshalText reads a number of bytes with an optional unit, in any case. KB, MB,
// GB and TB are powers of 1000. KiB, Ki, K and their kin are powers of 1024.
func (s *Size) UnmarshalText(text []byte) error {
	size, err := storage.ParseSize(string(text))
	if err == nil {
		*s = Size(size)
	}
	return err
}
