package cli

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host/internal/source/toolchain"
)

func (a *app) opCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "op",
		Short: "Write and build custom ops",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef("expected a command: new, build") },
	}
	command.AddCommand(a.opNewCommand(), a.opBuildCommand())
	return command
}

func (a *app) opNewCommand() *cobra.Command {
	var language string
	languages := strings.Join(toolchain.Languages, "|")
	command := &cobra.Command{
		Use:     "new DIR --lang " + languages,
		Short:   "Write a working op, which doubles float32 x into y",
		Example: "  tenon op new double --lang go\n  tenon op build double\n  tenon run double/op.wasm -i 'x=[1, 2, 3]'",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if !slices.Contains(toolchain.Languages, language) {
				return usagef("expected --lang %s, got %q", languages, language)
			}
			if err := toolchain.New(args[0], language); err != nil {
				return err
			}
			a.stdout.printf("wrote %s; `tenon op build` builds it\n", printable(args[0]))
			return nil
		},
	}
	command.Flags().StringVar(&language, "lang", "", "the op's `LANGUAGE`: "+languages)
	return command
}

func (a *app) opBuildCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "build DIR",
		Short: "Build DIR/" + toolchain.Product + " from the Go, Rust or C in DIR",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			module, err := toolchain.Build(command.Context(), args[0])
			if err != nil {
				return err
			}
			path := filepath.Join(args[0], toolchain.Product)
			err = writeFile(command.Context(), path, func(w io.Writer) error {
				_, err := w.Write(module)
				return err
			})
			if err == nil {
				a.stdout.printf("%s\n", printable(path))
			}
			return err
		},
	}
}
