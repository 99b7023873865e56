// Package cli is the tenon command. It takes a command line, calls packages host and serve,
// and prints. cmd/tenon calls [Main], as can a program that offers the same commands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host/internal/format/datafile"
)

const (
	exitSuccess = iota
	exitFailure
	exitUsage
)

// Main runs the command that args name, and returns its exit status: 0 for success,
// 1 for failure and 2 for wrong usage. An interrupt cancels the command.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second interrupt kills

	a := &app{stdout: &console{w: stdout}, stderr: &console{w: stderr}}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // with nil, cobra reads os.Args
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }

	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil && a.stdout.err == nil:
		return exitSuccess
	case err == nil:
		err = a.stdout.err
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	prefix := "tenon: "
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		a.stderr.printf("%s%s\n", prefix, printable(strings.ReplaceAll(line, "\t", "  ")))
		prefix = "  "
	}
	if errors.As(err, new(usageError)) || errors.As(err, new(datafile.UsageError)) || !parsed {
		a.stderr.printf("Run '%s --help' for usage.\n", command.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// app is what the commands share.
type app struct {
	stdout, stderr *console
	configPath     string
	device         deviceFlags
	task           taskFlags
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tenon",
		Short: "Tenon runs checkpoints and ONNX models",
		Long: "Tenon runs checkpoints and ONNX models.\n\n" +
			"A TARGET is a checkpoint, as hf://ORG/REPO[@REVISION] or a folder; an .onnx or .wasm file, here\n" +
			"or as hf://ORG/REPO[@REVISION]/PATH; or a model, an op or a plan named in the config.",
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(root *cobra.Command, _ []string) error {
			var names []string
			for _, command := range root.Commands() {
				names = append(names, command.Name())
			}
			return usagef("expected a command: %s", strings.Join(names, ", "))
		},
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVarP(&a.configPath, "config", "c", "", "read the config from `FILE` (default ./"+defaultConfig+")")
	root.AddCommand(
		a.runCommand(), a.chatCommand(), a.inspectCommand(), a.planCommand(), a.benchCommand(), a.checkCommand(),
		a.serveCommand(), a.fetchCommand(), a.opCommand(), a.deviceCommand(), a.versionCommand(),
	)
	return root
}

// usageError is a mistake in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// labelled says what an error, if there is one, is about.
func labelled(label string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", label, err)
}
