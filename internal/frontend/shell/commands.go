package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/frontend/output"
	"github.com/quivergraph/quiver/internal/frontend/report"
	"github.com/quivergraph/quiver/internal/query/procedure"
)

// command describes a shell command, which is a line that starts with a colon.
type command struct {
	name, argument, help string
	choices              []string // valid arguments, for completion
	run                  func(s *Session, ctx context.Context, argument string) error
}

func listCommands() []command {
	return []command{
		{":help", "[WORD]", "list these commands, or the functions and procedures with WORD in their names", nil, (*Session).showHelp},
		{":schema", "[FORMAT]", "show labels, relationships, properties and counts", report.SchemaFormats, (*Session).showSchema},
		{":param", "[NAME=VALUE]", "set $NAME to JSON or text, or several with {x: 1}; alone, list them", nil, (*Session).runParamCommand},
		{":unset", "NAME", "remove a parameter", nil, (*Session).unsetParam},
		{":format", "FORMAT", "write results as table, vertical, csv, json or jsonl", output.TextNames, (*Session).setFormat},
		{":max-rows", "N", "set the maximum number of rows in table and vertical; 0 for all", nil, (*Session).setMaxRows},
		{":timing", "on|off", "show how long each query takes", []string{"on", "off"}, (*Session).setTiming},
		{":refresh", "", "read the latest version of the sources", nil, (*Session).refreshGraph},
		{":quit", "", "exit, as Ctrl-D does", nil, func(*Session, context.Context, string) error { return errQuit }},
	}
}

// commandAliases maps the commands of other shells to their equivalents.
var commandAliases = map[string]string{
	"help": ":help", "exit": ":quit", "quit": ":quit", ":exit": ":quit", ":q": ":quit", `\q`: ":quit", ":params": ":param",
}

func parseCommand(line string) (name, argument string, ok bool) {
	name, argument, _ = strings.Cut(strings.TrimSuffix(strings.TrimSpace(line), ";"), " ")
	name = strings.ToLower(name)
	name = cmp.Or(commandAliases[name], name)
	return name, strings.TrimSpace(argument), strings.HasPrefix(name, ":")
}

func (s *Session) runCommand(ctx context.Context, name, argument string) error {
	var names []string
	for _, c := range listCommands() {
		switch {
		case c.name != name:
			names = append(names, c.name)
		case argument == "" && c.argument != "" && c.argument[0] != '[', argument != "" && c.argument == "":
			return errors.New(strings.TrimSpace("write it as " + c.name + " " + c.argument))
		default:
			return c.run(s, ctx, argument)
		}
	}
	return fmt.Errorf("unknown command %s%s", name, cmp.Or(suggest.Hint(name, names), "; :help lists them"))
}

func (s *Session) showHelp(_ context.Context, word string) error {
	if word == "" {
		for _, c := range listCommands() {
			report.WriteLine(s.Out, "%-20s %s", c.name+" "+c.argument, c.help)
		}
		report.WriteLine(s.Out, "A query ends with a semicolon or an empty line. Start it with EXPLAIN or PROFILE to see its plan.")
		report.WriteLine(s.Out, "Tab completes names, Up and Ctrl-R find earlier queries, and Ctrl-C cancels.")
		return nil
	}
	matchCount := 0
	describe := func(name, signature, doc string) {
		if strings.Contains(strings.ToLower(name), strings.ToLower(word)) {
			matchCount++
			report.WriteLine(s.Out, "%s", signature)
			report.WriteLine(s.Out, "  %s", doc)
		}
	}
	for _, f := range quiver.Functions() {
		describe(f.Name, f.Signature, f.Doc)
	}
	for _, p := range procedure.All() {
		describe(p.Name, "CALL "+p.Signature(), p.Doc)
	}
	if matchCount == 0 {
		return fmt.Errorf("no function or procedure has %q in its name", word)
	}
	return nil
}

func (s *Session) showSchema(_ context.Context, name string) error {
	write, err := report.GetSchemaWriter(cmp.Or(name, report.SchemaFormats[0]))
	if err != nil {
		return err
	}
	return write(s.Out, report.Graph{Schema: s.schema, Stats: s.Engine.Stats()})
}

func (s *Session) setFormat(_ context.Context, name string) error {
	err := output.ValidateFormat(name, output.TextNames)
	if err == nil {
		s.Output.Format = name
	}
	return err
}

func (s *Session) setMaxRows(_ context.Context, text string) error {
	rows, err := strconv.Atoi(text)
	if err != nil || rows < 0 {
		return fmt.Errorf("%q is not a number of rows", text)
	}
	s.Output.MaxRows = rows
	return nil
}

func (s *Session) setTiming(_ context.Context, state string) error {
	if state != "on" && state != "off" {
		return fmt.Errorf("timing is on or off, not %q", state)
	}
	s.showsTiming = state == "on"
	return nil
}

func (s *Session) refreshGraph(ctx context.Context, _ string) error {
	start := time.Now()
	err := s.Engine.Refresh(ctx)
	if s.Progress.Stop(); err != nil {
		return err
	}
	var changes []string
	for _, t := range report.ListTables(s.Engine.Stats()) {
		if t.Change != "reused" {
			changes = append(changes, fmt.Sprintf("%s %s (%s)", t.Change, t.Name, output.FormatCount(int64(t.Rows), "row")))
		}
	}
	report.WriteLine(s.Err, "Refreshed in %s: %s.", formatElapsed(start), cmp.Or(strings.Join(changes, ", "), "nothing changed"))
	return s.loadSchema(context.WithoutCancel(ctx))
}
