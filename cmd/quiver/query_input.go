package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
	"github.com/quivergraph/quiver/internal/query/syntax"
)

func checkQueryArgs(_ *cobra.Command, args []string) error {
	for _, arg := range args {
		switch _, err := os.Stat(arg); {
		case len(args) == 2 && (arg == "true" || arg == "false"):
			return fmt.Errorf("a boolean flag takes its value after =, as in --csr=%s", arg)
		case len(args) <= 2 && err == nil:
			return fmt.Errorf("%s is a path, not a query; -g names the graph, and -f a file that contains a query", arg)
		}
	}
	if len(args) > 1 {
		return fmt.Errorf("the query must be one argument, not %d; put it in single quotes", len(args))
	}
	return nil
}

// loadQuery returns the graph's configuration and the text and parameters of the query that a command's flags and args name.
func loadQuery(command *cobra.Command, engine *engineFlags, values *paramFlags, file string, args []string) (
	config quiver.Config, text string, params quiver.Params, err error) {
	if params, err = values.parseValues(); err != nil {
		return config, "", nil, err
	}
	if config, err = engine.loadConfig(); err != nil {
		return config, "", nil, err
	}
	text, err = readQueryText(command.InOrStdin(), file, args)
	return config, text, params, err
}

// readQueryText returns the query from the argument, the -f file or standard input.
func readQueryText(stdin io.Reader, file string, args []string) (string, error) {
	switch {
	case len(args) > 0 && file != "":
		return "", newUsageError("pass the query as an argument or with -f, not both")
	case len(args) > 0 && args[0] != "-":
		return args[0], nil
	case len(args) == 0 && file == "" && terminal.IsTerminal(stdin):
		return "", newUsageError("pass a query: as an argument, with -f, or on standard input")
	}
	input, err := openText(cmp.Or(file, "-"), stdin)
	if err != nil {
		return "", err
	}
	defer input.Close()
	text, err := io.ReadAll(io.LimitReader(input, syntax.MaxBytes+1)) // one byte more than the engine accepts
	if err != nil {
		return "", fmt.Errorf("reading the query: %w", err)
	}
	if strings.TrimSpace(string(text)) == "" {
		return "", newUsageError("the query is empty")
	}
	return string(text), nil
}

// openText opens path, or stdin for "-", and decodes it as UTF-8 or as its byte-order mark specifies.
func openText(path string, stdin io.Reader) (io.ReadCloser, error) {
	file := io.NopCloser(stdin)
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
	}
	return struct {
		io.Reader
		io.Closer
	}{transform.NewReader(file, unicode.BOMOverride(encoding.UTF8Validator)), file}, nil
}
