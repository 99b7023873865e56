package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
)

const modelFile = "model.onnx"

func (a *app) checkCommand() *cobra.Command {
	var within tolerance
	command := &cobra.Command{
		Use:   "check DIR...",
		Short: "Run ONNX test folders and compare the outputs",
		Long: "Run ONNX test folders, which hold model.onnx and test_data_set_*, or folders of them.\n" +
			"A float passes if |got - expected| <= atol + rtol * |expected|. All else must be equal.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, dirs []string) error {
			if !(within.relative >= 0 && within.absolute >= 0) { // NaN too
				return usagef("expected --rtol and --atol of at least 0, got %v and %v", within.relative, within.absolute)
			}
			config, err := a.readConfig()
			if err != nil {
				return err
			}
			cases, err := findCases(dirs)
			if err != nil {
				return err
			}
			return a.withHost(command.Context(), config, func(h *host.Host) error {
				return a.check(command.Context(), checker{h, a.device.loadOptions(), within}, cases)
			})
		},
	}
	command.Flags().Float64Var(&within.relative, "rtol", 1e-3, "the relative `TOLERANCE` for floats")
	command.Flags().Float64Var(&within.absolute, "atol", 1e-7, "the absolute `TOLERANCE` for floats")
	a.device.addTo(command)
	return command
}

func (a *app) check(ctx context.Context, c checker, cases []string) error {
	var passed, failed, unsupported int
	for _, dir := range cases {
		err := c.runCase(ctx, dir)
		switch name := printable(filepath.Base(dir)); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			passed++
			a.stdout.printf("pass %s\n", name)
		case errors.Is(err, host.ErrUnsupported):
			unsupported++
			a.stdout.printf("unsupported %s %s\n", name, reason(err, dir))
		default:
			failed++
			a.stdout.printf("FAIL %s %s\n", name, reason(err, dir))
		}
	}
	totals := fmt.Sprintf("%d passed, %d failed, %d unsupported", passed, failed, unsupported)
	if passed < len(cases) {
		return errors.New(totals)
	}
	a.stderr.printf("%s\n", totals)
	return nil
}

// reason leaves out the case's folder, which the line already names.
func reason(err error, dir string) string {
	return oneLine(strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), ""))
}

// findCases returns absolute paths, which no name in the config can shadow.
func findCases(dirs []string) (cases []string, err error) {
	for _, dir := range dirs {
		found, err := casesBelow(dir)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no test case: expected %s and %s0 in it, or in folders below it", dir, modelFile, dataSetPrefix)
		}
		cases = append(cases, found...)
	}
	return cases, nil
}

// casesBelow counts a folder with half a case as one, so that it fails aloud. It
// follows a link only to a case, and so cannot loop.
func casesBelow(dir string) ([]string, error) {
	if isCase(dir) {
		dir, err := filepath.Abs(dir)
		return []string{dir}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var cases []string
	for _, entry := range entries {
		if child := filepath.Join(dir, entry.Name()); entry.IsDir() || isCase(child) {
			found, err := casesBelow(child)
			if err != nil {
				return nil, err
			}
			cases = append(cases, found...)
		}
	}
	return cases, nil
}

func isCase(dir string) bool {
	return exists(filepath.Join(dir, modelFile)) || exists(filepath.Join(dir, dataSetPrefix+"0"))
}
