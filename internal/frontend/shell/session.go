// Package shell implements the REPL, and runs scripts of queries and commands.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/output"
	"github.com/quivergraph/quiver/internal/frontend/report"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
	"github.com/quivergraph/quiver/internal/query/syntax"
)

// Session is a shell on one engine, whose indexes are built.
type Session struct {
	Engine   *quiver.Engine
	Params   quiver.Params
	Output   output.Output
	Out, Err io.Writer
	Progress *terminal.Progress
	// RunWithTimeout runs a function under the configured query timeout, if there is one.
	RunWithTimeout func(context.Context, func(context.Context) error) error

	schema      quiver.Schema
	showsTiming bool
}

var errQuit = errors.New("quit")

// RunScript runs the statements and commands in script, and stops at the first error.
func (s *Session) RunScript(ctx context.Context, script io.Reader) error {
	err := s.loadSchema(ctx)
	if err == nil {
		err = s.runInput(ctx, script)
	}
	if errors.Is(err, errQuit) {
		return nil
	}
	return err
}

// loadSchema caches the engine's schema, and reports skipped rows.
func (s *Session) loadSchema(ctx context.Context) (err error) {
	if s.schema, err = s.Engine.Schema(ctx); err == nil {
		report.WriteWarnings(s.Err, s.Engine.Stats())
	}
	return err
}

// runInput runs each command and statement as soon as it is read. The last statement needs no semicolon.
func (s *Session) runInput(ctx context.Context, input io.Reader) error {
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, syntax.MaxBytes)
	var pending strings.Builder
	runStatements := func(statements []string) error {
		for _, statement := range statements {
			operation := func(ctx context.Context) error { return s.runQuery(ctx, statement) }
			if err := s.runInterruptible(ctx, "running", operation); err != nil {
				return err
			}
		}
		return nil
	}
	for lines.Scan() {
		line := lines.Text()
		if name, argument, ok := parseCommand(line); ok && syntax.IsComplete(pending.String()) {
			operation := func(ctx context.Context) error { return s.runCommand(ctx, name, argument) }
			if err := s.runInterruptible(ctx, name, operation); err != nil {
				return err
			}
			continue
		}
		if pending.WriteString(line + "\n"); pending.Len() > syntax.MaxBytes {
			return fmt.Errorf("a query is over %d bytes; is a semicolon missing?", syntax.MaxBytes)
		}
		if !strings.Contains(line, ";") {
			continue
		}
		text := pending.String()
		statements, rest := syntax.Split(text)
		if pending.Reset(); rest != "" {
			pending.WriteString(text[strings.LastIndex(text, rest):]) // including trailing whitespace, which may be inside a string
		}
		if err := runStatements(statements); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("reading the script: %w", err)
	}
	statements, rest := syntax.Split(pending.String())
	if rest != "" {
		statements = append(statements, rest)
	}
	return runStatements(statements)
}

// runInterruptible runs operation with a progress line and a context that Ctrl-C cancels.
func (s *Session) runInterruptible(ctx context.Context, title string, operation func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	s.Progress.Start(title)
	defer s.Progress.Stop()
	return operation(ctx)
}

func (s *Session) runQuery(ctx context.Context, text string) error {
	start := time.Now()
	return s.RunWithTimeout(ctx, func(ctx context.Context) error {
		result, err := s.Engine.Query(ctx, text, s.Params, s.Output.QueryOptions()...)
		if err != nil {
			return err
		}
		if err := s.Output.Write(s.Out, result, s.Progress); err != nil {
			return err
		}
		if report.WriteNotices(s.Err, result); s.showsTiming {
			report.WriteLine(s.Err, "%s", formatElapsed(start))
		}
		return nil
	})
}

func formatElapsed(start time.Time) string {
	elapsed := time.Since(start)
	if elapsed >= time.Second {
		return fmt.Sprintf("%.2f s", elapsed.Seconds())
	}
	return fmt.Sprintf("%.2f ms", 1000*elapsed.Seconds())
}
