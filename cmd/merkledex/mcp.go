package main

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/mcpserver"
)

func (a *app) mcpCommand() *cobra.Command {
	var folders folderFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the index to an agent, and keep it up to date",
		Long: "Serve read-only tools over the Model Context Protocol, on standard input and output: search, grep,\n" +
			"definitions, references, outline, context and history. An agent's host starts this command.",
		Example: "  claude mcp add merkledex -- merkledex mcp",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			roots, err := a.roots(folders)
			if err != nil {
				return err
			}
			a.models.need = modelIfQuick
			return a.withGroupOf(roots, func(group *merkledex.Group) error {
				return mcpserver.Serve(cmd.Context(), group, &mcp.StdioTransport{}, version())
			})
		},
	}
	folders.add(cmd)
	a.addWorkersFlag(cmd)
	return cmd
}
