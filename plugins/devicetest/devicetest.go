// Package devicetest is the conformance kit for device plugins. It starts an executable
// as a host would, so the device may be written in any language.
//
//	err := devicetest.Check(t.Context(), devicetest.Plugin{Path: "./tenon-device-mine"}, nil)
//
// `tenon device test` is the same kit as a command.
package devicetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/client"
)

// Plugin says how to start a device. Its fields are the keys of a device in the config.
type Plugin struct {
	// Path is the executable, or its name on PATH.
	Path         string
	Args         []string
	Env, Options map[string]string
	SHA256       string
	Threads      int
	// Logger, if not nil, receives what the plugin logs.
	Logger *slog.Logger
}

// Result is the outcome of one check.
type Result struct {
	// Name is that of a primitive, or a behaviour such as "cancellation".
	Name string
	// Skipped says why the check did not run, if it did not.
	Skipped string
	// Detail says what a check that passed has covered.
	Detail string
	// Err is nil unless the check failed.
	Err error
}

// skipped is what a check returns if it does not apply.
type skipped string

func (s skipped) Error() string { return string(s) }

// A check returns what it has covered, or the first fault that it finds.
type check struct {
	name string
	run  func(*session) (string, error)
}

func allChecks() (checks []check) {
	for _, name := range abi.PrimitiveNames() {
		checks = append(checks, check{name, func(s *session) (string, error) { return s.checkPrimitive(name) }})
	}
	return append(checks,
		check{"claims", (*session).checkClaims},
		check{"unknowns", (*session).checkUnknowns},
		check{"order", (*session).checkOrder},
		check{"loops", (*session).checkLoops},
		check{"arenas", (*session).checkArenas},
		check{"concurrency", (*session).checkConcurrency},
		check{"errors", (*session).checkErrors},
		check{"cancellation", (*session).checkCancellation},
		check{"leaks", (*session).checkLeaks},
	)
}

// Check runs every check, and calls report, unless it is nil, after each. Its error
// lists the failures, or says why the device cannot start.
func Check(ctx context.Context, plugin Plugin, report func(Result)) error {
	return runChecks(ctx, plugin, allChecks(), report)
}

func runChecks(ctx context.Context, plugin Plugin, checks []check, report func(Result)) error {
	launch, err := client.Executable(plugin.Path, plugin.Args)
	if err != nil {
		return err
	}
	launch.Setenv(plugin.Env)
	launch.Name, launch.SHA256, launch.Threads, launch.Options = plugin.Path, plugin.SHA256, plugin.Threads, plugin.Options
	launch.Logger, launch.Watchdog = cmp.Or(plugin.Logger, slog.New(slog.DiscardHandler)), true
	s, err := newSession(ctx, launch)
	if err != nil {
		return err
	}
	defer s.close()
	var failures []error
	for _, c := range checks {
		if err := s.revive(); err != nil {
			return errors.Join(append(failures, err)...)
		}
		result := Result{Name: c.name}
		result.Detail, result.Err = c.run(s)
		s.tidy()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if reason, ok := errors.AsType[skipped](result.Err); ok {
			result.Skipped, result.Err = string(reason), nil
		} else if result.Err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.name, result.Err))
		}
		if report != nil {
			report(result)
		}
	}
	return errors.Join(failures...)
}
