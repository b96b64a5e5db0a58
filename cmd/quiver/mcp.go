package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver/internal/server/service"
)

func newMCPCommand() *cobra.Command {
	var flags serviceFlags
	command := &cobra.Command{
		Use:     "mcp [flags]",
		Short:   "Serve the graph to a language model, over MCP on standard input and output",
		Example: "  quiver mcp -g graph.yaml",
		Args:    cobra.NoArgs,
		RunE: wrapRunErrors(func(command *cobra.Command, _ []string) error {
			config, err := flags.engine.loadConfig()
			if err != nil {
				return err
			}
			ctx, stop := withInterrupt(command.Context())
			defer stop()
			return flags.runService(ctx, command, config, service.Config{}, func(ctx context.Context, svc *service.Service) error {
				return flags.newToolServer(svc).ServeStdio(ctx)
			})
		}),
	}
	flags.engine.register(command)
	flags.registerFlags(command)
	return command
}
