package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver/internal/frontend/output"
)

// outputFlags holds the flags that control result serialization.
type outputFlags struct {
	output.Output
	formats []string // the formats that the command supports
}

func (f *outputFlags) register(command *cobra.Command, formats []string) {
	f.formats = formats
	flags := command.Flags()
	flags.StringVar(&f.Format, "format", "", strings.Join(formats, ", ")+" (default: table)")
	flags.IntVar(&f.MaxRows, "max-rows", -1,
		fmt.Sprintf("the maximum number of rows in a table; 0 for all (default: %d on a terminal, else all)", output.TerminalRows))
	flags.Lookup("max-rows").DefValue = "0" // so that the help does not print -1
	flags.BoolVar(&f.Raw, "raw", false,
		"in CSV, do not escape text that a spreadsheet would run as a formula; in Arrow and Parquet, keep lossless types")
}

// checkFormat rejects an unknown format, and a binary format if toTerminal is set.
func (f *outputFlags) checkFormat(toTerminal bool) error {
	name := cmp.Or(f.Format, output.Table)
	if err := output.ValidateFormat(name, f.formats); err != nil {
		return usageError{err}
	}
	if toTerminal && !slices.Contains(output.TextNames, name) {
		return newUsageError("%s is a binary format; name a file with -o, or redirect the output", name)
	}
	return nil
}
