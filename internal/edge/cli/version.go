package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/internal/base/version"
)

func versionLine() string {
	return fmt.Sprintf("reknock %s (%s, %s/%s)\n", version.Full(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version of this program", Example: "  reknock version", Args: noArguments,
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprint(cmd.OutOrStdout(), versionLine()) },
	}
}
