package parallel

import (
	"errors"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/base/errs"
)

func TestOrderedFinishesInOrder(t *testing.T) {
	var (
		o        Ordered
		finished []string
	)
	recordFinish := func(name string) func() error {
		return func() error { finished = append(finished, name); return nil }
	}
	secondRan := make(chan struct{})
	err := errors.Join(
		o.Go(4, func() error { <-secondRan; return nil }, recordFinish("first")),
		o.Go(4, func() error { close(secondRan); return nil }, recordFinish("second")),
		o.Go(4, func() error { panic("test panic") }, recordFinish("third")),
		o.Finish(),
	)
	if _, recovered := errors.AsType[*errs.Error](err); !recovered || !slices.Equal(finished, []string{"first", "second"}) {
		t.Errorf("finished %q with error %v, expected the first two jobs and the recovered panic", finished, err)
	}
}
