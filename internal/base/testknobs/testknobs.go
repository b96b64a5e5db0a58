// Package testknobs lets the project's own tests vary engine settings that users have no reason to touch.
package testknobs

// Settings change how a query runs, never its result.
type Settings struct {
	BatchSize             int      // rows in a batch; 0 is the default
	Disabled              []string // optimizer rules to skip
	ForceAlternativePlans bool     // choose the plans that are cheaper only on large graphs
}

// Option returns a quiver.Option that applies the settings. The root package sets it.
var Option func(Settings) any
