package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/params"
	"github.com/quivergraph/quiver/internal/frontend/report"
)

var errParamUsage = errors.New("write it as :param NAME=VALUE or :param {NAME: VALUE, ...}")

func (s *Session) runParamCommand(ctx context.Context, argument string) error {
	switch {
	case argument == "":
		s.listParams()
		return nil
	case argument[0] == '{':
		values, err := s.evaluateMap(ctx, argument)
		maps.Copy(s.Params, values)
		return err
	}
	return s.assignParam(argument)
}

func (s *Session) listParams() {
	for _, name := range slices.Sorted(maps.Keys(s.Params)) {
		text, err := quiver.AppendJSON(nil, s.Params[name])
		if err != nil { // a value that was parsed from JSON has numbers that no result has
			text = []byte(params.FormatValue(s.Params[name]))
		}
		report.WriteLine(s.Out, "$%s = %s", name, text)
	}
}

// evaluateMap returns the entries of text, which is a JSON object or a Cypher map. A map may read the graph and the parameters.
func (s *Session) evaluateMap(ctx context.Context, text string) (entries map[string]any, err error) {
	if object, isJSON := params.ParseValue(text).(map[string]any); isJSON {
		return object, nil
	}
	err = s.RunWithTimeout(ctx, func(ctx context.Context) error {
		result, err := s.Engine.Query(ctx, "RETURN "+text, s.Params)
		if err != nil {
			return err
		}
		rows, err := result.Collect()
		if err == nil && len(rows) == 1 && len(rows[0]) == 1 {
			entries, _ = rows[0][0].(map[string]any)
		}
		return err
	})
	if err == nil && entries == nil {
		return nil, errParamUsage
	}
	return entries, err
}

func (s *Session) assignParam(assignment string) error {
	name, text, found := strings.Cut(assignment, "=")
	if !found {
		return errParamUsage
	}
	// Also accept the syntax of Neo4j's shell, name => 'text'. Unlike --param, this text still has its spaces and quotes.
	text = strings.TrimSpace(strings.TrimPrefix(text, ">"))
	name, v, err := params.ParseAssignment(name + "=" + text)
	if len(text) >= 2 && text[0] == '\'' && text[len(text)-1] == '\'' {
		v = text[1 : len(text)-1]
	}
	if err == nil {
		s.Params[name] = v
	}
	return err
}

func (s *Session) unsetParam(_ context.Context, name string) error {
	name = strings.TrimPrefix(name, "$")
	if _, ok := s.Params[name]; !ok {
		return fmt.Errorf("there is no parameter %s", name)
	}
	delete(s.Params, name)
	return nil
}
