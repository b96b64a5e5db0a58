package plan_test

import (
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/script"
)

func TestPrintedFields(t *testing.T) { script.Run(t, "testdata") }
