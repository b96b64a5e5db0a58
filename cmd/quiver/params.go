package main

import (
	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/params"
)

// paramFlags holds the flags that set query parameters.
type paramFlags struct {
	assignments []string
	object      string
}

func (f *paramFlags) register(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.assignments, "param", nil,
		"a parameter, as `name=value`; the value is parsed as JSON if it is valid JSON, and is otherwise a string")
	command.Flags().StringVar(&f.object, "params", "", "parameters, as a `JSON` object")
}

// parseValues returns the parameters. A --param overrides the same name in --params.
func (f *paramFlags) parseValues() (quiver.Params, error) {
	values, err := params.ParseObject(f.object)
	if err != nil {
		return nil, newUsageError("--params: %w", err)
	}
	for _, assignment := range f.assignments {
		name, value, err := params.ParseAssignment(assignment)
		if err != nil {
			return nil, newUsageError("--param: %w", err)
		}
		values[name] = value
	}
	return values, nil
}
