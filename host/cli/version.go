package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/version"
	"github.com/tenon-runtime/tenon/internal/opcall"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the versions of Tenon, its device protocol and its op ABI",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			a.stdout.printf("tenon            %s\n", version.Module())
			a.stdout.printf("device protocol  %d\n", abi.ProtocolVersion)
			a.stdout.printf("op ABI           %s\n", opcall.ABIVersion)
			a.stdout.printf("built with       %s for %s/%s\n", runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
