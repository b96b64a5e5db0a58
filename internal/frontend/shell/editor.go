package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/reeflective/readline"
	"github.com/reeflective/readline/inputrc"

	"github.com/quivergraph/quiver/internal/frontend/output"
	"github.com/quivergraph/quiver/internal/frontend/report"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
	"github.com/quivergraph/quiver/internal/query/syntax"
)

const prompt = "quiver> "

// RunInteractive runs the REPL on the process's terminal until the user exits. historyPath is the history file, or "" for none.
func (s *Session) RunInteractive(ctx context.Context, historyPath string) error {
	if err := s.loadSchema(ctx); err != nil {
		return err
	}
	s.printBanner()
	s.showsTiming = true
	interrupts := make(chan os.Signal, 1) // a Ctrl-C that comes just after a query must not end the process
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	for editor := s.newEditor(historyPath); ; {
		text, err := editor.Readline()
		if err == nil {
			err = s.runInput(ctx, strings.NewReader(text))
		} else if !errors.Is(err, readline.ErrInterrupt) && !errors.Is(err, io.EOF) {
			return err
		}
		switch {
		case err == nil || errors.Is(err, readline.ErrInterrupt):
		case errors.Is(err, errQuit) || err == io.EOF: //nolint:errorlint // a damaged source's error may wrap it
			return nil
		case errors.Is(err, context.Canceled):
			report.WriteLine(s.Err, "cancelled")
		default:
			report.WriteError(s.Err, err)
		}
	}
}

func (s *Session) printBanner() {
	nodes, relationships := report.CountElements(s.Engine.Stats())
	report.WriteLine(s.Err, "%s and %s. End a query with a semicolon; :help has more.",
		output.FormatCount(nodes, "node"), output.FormatCount(relationships, "relationship"))
}

func (s *Session) newEditor(historyPath string) *readline.Shell {
	editor := readline.NewShell(inputrc.WithApp("quiver"))
	for name, enabled := range map[string]bool{
		"enable-bracketed-paste": true,  // or a pasted tab would complete
		"cursor-position-probe":  false, // it blocks on a reply that may never arrive, and drops the keys that arrive with one
		"convert-meta":           false, // these three allow non-ASCII input
		"input-meta":             true,
		"output-meta":            true,
	} {
		editor.Config.Vars[name] = enabled
	}
	editor.Prompt.Primary(func() string { return prompt })
	editor.AcceptMultiline = func(line []rune) bool { return isFinished(string(line)) }
	editor.SyntaxHighlighter = func(line []rune) string { return padForEditor(string(line), terminal.Columns(s.Out)) }
	// The editor's built-in completion splits words at spaces, and cannot quote a name in backticks.
	editor.Keymap.Register(map[string]func(){"complete": func() { s.completeWord(editor) }})
	for _, keymap := range []string{"emacs", "vi-insert"} {
		editor.Config.Binds[keymap]["\t"] = inputrc.Bind{Action: "complete"}
	}
	if historyPath != "" {
		editor.History.AddFromFile("history", historyPath)
	}
	return editor
}

// padForEditor keeps the editor's row count correct. The editor assumes that a line as wide as the screen wraps and, without the cursor
// probe, that there are rows below the text. Moving the cursor down and back scrolls the screen if there are none.
func padForEditor(text string, columns int) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines[:len(lines)-1] {
		if terminal.Width(prompt+line)%columns == 0 {
			lines[i] += " "
		}
	}
	return strings.Join(lines, "\n") + "\x1bD\x1bD\x1b[2A"
}

// isFinished reports whether Enter should run text rather than start a new line.
func isFinished(text string) bool {
	lines := strings.Split(text, "\n")
	if len(lines) > 1 && lines[len(lines)-1] == "" {
		return true
	}
	return syntax.IsComplete(strings.Join(slices.DeleteFunc(lines, func(line string) bool {
		_, _, isCommand := parseCommand(line)
		return isCommand
	}), "\n"))
}

// completeWord extends the word at the cursor to the common prefix of its candidates, and lists them if there are several.
func (s *Session) completeWord(editor *readline.Shell) {
	line, cursor := editor.Line(), editor.Cursor()
	word, candidates := s.findCompletions(string((*line)[:cursor.Pos()]), string(*line))
	if len(candidates) == 0 {
		return
	}
	if commonPrefix := findCommonPrefix(candidates); len(candidates) == 1 || len(commonPrefix) > len([]rune(word)) {
		start := cursor.Pos() - len([]rune(word))
		line.Cut(start, cursor.Pos())
		line.Insert(start, commonPrefix...)
		cursor.Set(start + len(commonPrefix))
	}
	if len(candidates) > 1 {
		editor.Hint.SetTemporary(formatCandidates(candidates, terminal.Columns(s.Out)-1))
	}
}

func findCommonPrefix(texts []string) []rune {
	commonPrefix := []rune(texts[0])
	for _, text := range texts[1:] {
		for !strings.HasPrefix(text, string(commonPrefix)) {
			commonPrefix = commonPrefix[:len(commonPrefix)-1]
		}
	}
	return commonPrefix
}

// formatCandidates wraps texts into at most maxLines lines of the given width in columns.
func formatCandidates(texts []string, columns int) string {
	const maxLines = 6
	lines := []string{""}
	for i, text := range texts {
		last := &lines[len(lines)-1]
		switch text = terminal.Truncate(text, columns); {
		case *last == "":
			*last = text
		case terminal.Width(*last+"  "+text) <= columns:
			*last += "  " + text
		case len(lines) == maxLines:
			return strings.Join(lines, "\r\n") + fmt.Sprintf("\r\nand %d more", len(texts)-i)
		default:
			lines = append(lines, text)
		}
	}
	return strings.Join(lines, "\r\n")
}
