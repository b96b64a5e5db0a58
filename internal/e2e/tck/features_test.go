package tck_test

import (
	"os"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/enginetest"
)

// outcome is the result of running a scenario.
type outcome uint8

const (
	setUpFailed outcome = iota // the harness could not build the scenario's graph or parameters
	passed
	refused // the query failed with an unexpected error
	wrongRows
	outcomeCount
)

// TestExternalFeatures runs the read scenarios of the feature files under the directory $QUIVER_FEATURES, and logs their outcomes.
// With -short it uses only the default settings.
func TestExternalFeatures(t *testing.T) {
	root := os.Getenv("QUIVER_FEATURES")
	if root == "" {
		t.Log("QUIVER_FEATURES is not set")
		return
	}
	matrix := enginetest.Matrix
	if testing.Short() {
		matrix = matrix[:1]
	}
	var rowScenarios, errorScenarios [outcomeCount]int
	for _, s := range readScenarios(t, root) {
		if s.getExclusionReason() != "" {
			continue
		}
		counts := &rowScenarios
		if s.expectedError != "" {
			counts = &errorScenarios
		}
		t.Run(s.name, func(t *testing.T) {
			defer func() {
				if counts[s.outcome]++; s.outcome == setUpFailed {
					t.Errorf("the set-up failed: %v", recover())
				}
			}()
			s.run(t, matrix)
		})
	}
	t.Logf("scenarios that expect rows: %d passed, %d refused, %d with wrong rows, %d not set up",
		rowScenarios[passed], rowScenarios[refused], rowScenarios[wrongRows], rowScenarios[setUpFailed])
	t.Logf("scenarios that expect an error: %d passed, %d with another kind of error, %d accepted, %d not set up",
		errorScenarios[passed], errorScenarios[refused], errorScenarios[wrongRows], errorScenarios[setUpFailed])
}
