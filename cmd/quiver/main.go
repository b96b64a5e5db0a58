// Command quiver runs Cypher queries on Parquet, Delta Lake, Iceberg, Lance, Arrow, CSV and JSON Lines tables.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver/internal/frontend/report"
)

// The exit statuses.
const (
	exitSuccess     = 0
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() { os.Exit(run()) }

func run() int {
	signal.Ignore(syscall.SIGPIPE) // a closed pipe is then an error, and temporary files still get removed
	command, err := newRootCommand().ExecuteC()
	switch _, isRunError := errors.AsType[runError](err); {
	case err == nil || isClosedPipe(err):
		return exitSuccess
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "interrupted")
		return exitInterrupted
	case isRunError:
		report.WriteError(os.Stderr, err)
		return exitFailure
	}
	message := strings.ReplaceAll(err.Error(), "\t", "  ") // cobra indents its suggestions
	report.WriteError(os.Stderr, errors.New(strings.TrimSpace(message)))
	fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	return exitUsage
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "quiver",
		Short: "Run Cypher on Parquet, Delta Lake, Iceberg, Lance, Arrow, CSV and JSON Lines tables, without importing them",
		Example: `  quiver demo
  quiver init exports && quiver shell -g exports
  quiver query -g graph.yaml 'MATCH (p:Person) RETURN p.name LIMIT 5'`,
		Version:       getVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newInitCommand(), newSchemaCommand(), newIndexCommand(), newQueryCommand(), newShellCommand(), newBenchCommand(),
		newDemoCommand(), newSQLCommand(), newServeCommand(), newMCPCommand())
	return root
}

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// runError is the failure of a command that was invoked correctly. Every other error, including cobra's, is a usage error.
type runError struct{ error }

func (e runError) Unwrap() error { return e.error }

// usageError is a usage error that a command detects after it starts.
type usageError struct{ error }

func newUsageError(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// wrapRunErrors adapts runCommand to cobra's RunE, wrapping every error but a usageError in a runError.
func wrapRunErrors(runCommand func(command *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := runCommand(command, args)
		if _, isUsageError := errors.AsType[usageError](err); isUsageError || err == nil {
			return err
		}
		return runError{err}
	}
}

// withInterrupt returns a context that Ctrl-C cancels. A second Ctrl-C terminates the process immediately.
func withInterrupt(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func isClosedPipe(err error) bool {
	const windowsNoData = syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, windowsNoData)
}
