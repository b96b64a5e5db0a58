package enginetest

import (
	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/base/testknobs"
	"github.com/quivergraph/quiver/internal/query/exec"
)

// Settings are the engine options that must never change a query's answer.
type Settings struct {
	Name    string
	Joins   bool // run every hop as a join, with no CSR
	Threads int
	Lazy    bool
	testknobs.Settings
}

// Options returns the options that apply s.
func (s Settings) Options() []quiver.Option {
	return []quiver.Option{
		quiver.WithCSR(!s.Joins), quiver.WithThreads(s.Threads), quiver.WithLazyIndexes(s.Lazy), testknobs.Option(s.Settings).(quiver.Option),
	}
}

// The settings that tests refer to by name.
var (
	WithCSR     = Settings{Name: "the CSR", Threads: 3}
	WithJoins   = Settings{Name: "joins", Threads: 3, Joins: true}
	WithNoRules = Settings{Name: "no optimizer rules", Threads: 3, Disabled: exec.Rules()}
)

// Matrix lists the settings under which every query script and TCK scenario runs.
var Matrix = []Settings{
	WithCSR,
	WithJoins,
	WithNoRules,
	{Name: "batches of 1 row", Threads: 1, BatchSize: 1},
	{Name: "batches of 3 rows", Threads: 3, BatchSize: 3},
}
