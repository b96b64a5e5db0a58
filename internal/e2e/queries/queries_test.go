// Package queries runs the query scripts in testdata through the public API. It has only tests.
package queries

import (
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/script"
)

func TestAnswers(t *testing.T) { script.Run(t, "testdata") }
