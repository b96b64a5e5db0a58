package main

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver/internal/frontend/output"
	"github.com/quivergraph/quiver/internal/frontend/shell"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
)

type shellCommand struct {
	engine  engineFlags
	params  paramFlags
	output  outputFlags
	history string
}

func newShellCommand() *cobra.Command {
	var s shellCommand
	command := &cobra.Command{
		Use:   "shell [flags]",
		Short: "Query a graph interactively",
		Long: `Query a graph interactively. End a query with a semicolon; Tab completes names, and :help lists the commands.
If standard input is not a terminal, it is run as a script, which stops at its first error.`,
		Example: `  quiver shell -g graph.yaml
  quiver shell -g graph.yaml --format csv < reports.cypher`,
		Args: cobra.NoArgs,
		RunE: wrapRunErrors(s.run),
	}
	s.params.register(command)
	s.output.register(command, output.TextNames)
	command.Flags().StringVar(&s.history, "history", "",
		"the history `file`, or off (default: .quiver_history in the home directory)")
	s.engine.register(command)
	return command
}

func (s *shellCommand) run(command *cobra.Command, _ []string) error {
	session := shell.Session{
		Out: command.OutOrStdout(), Err: command.ErrOrStderr(), Output: s.output.Output, RunWithTimeout: s.engine.runWithTimeout,
	}
	err := s.output.checkFormat(false)
	if err != nil {
		return err
	}
	if session.Params, err = s.params.parseValues(); err != nil {
		return err
	}
	config, err := s.engine.loadConfig()
	if err != nil {
		return err
	}
	session.Progress = terminal.NewProgress(session.Err)
	openCtx, stop := withInterrupt(command.Context())
	session.Engine, err = s.engine.openEngine(openCtx, config, session.Progress)
	if stop(); err != nil {
		return err
	}
	defer session.Engine.Close()
	if terminal.IsTerminal(command.InOrStdin()) && terminal.IsTerminal(session.Out) {
		return session.RunInteractive(command.Context(), s.getHistoryPath())
	}
	script, err := openText("-", command.InOrStdin())
	if err != nil {
		return err
	}
	return session.RunScript(command.Context(), script)
}

// getHistoryPath returns the path of the history file, or "" if history is disabled.
func (s *shellCommand) getHistoryPath() string {
	home, err := os.UserHomeDir()
	if s.history == "off" || s.history == "" && err != nil {
		return ""
	}
	return cmp.Or(s.history, filepath.Join(home, ".quiver_history"))
}
