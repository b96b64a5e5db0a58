package quiver_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestSnapshotIgnoresRefreshesUntilItIsClosed(t *testing.T) {
	path := must.WriteFile(t, filepath.Join(t.TempDir(), "n.csv"), "id\n1\n2\n")
	engine := enginetest.Open(t, quiver.Config{Nodes: []quiver.NodeTable{{Labels: []string{"N"}, Key: "id",
		Source: quiver.Source{Path: path}}}})
	snapshot := must.Get(engine.Snapshot())
	must.WriteFile(t, path, "id\n1\n2\n30\n")
	must.Succeed(t, engine.Refresh(t.Context()))

	const query = "MATCH (n) RETURN sum(n.id)"
	pinnedRows := must.Get(must.Get(engine.Query(t.Context(), query, nil, quiver.WithSnapshot(snapshot))).Collect())
	must.Equal(t, "the pinned sum", pinnedRows, [][]any{{int64(3)}})
	must.Equal(t, "the current sum", enginetest.CollectRows(t, engine, query, nil), [][]any{{int64(33)}})

	usedBefore := engine.Stats().MemoryUsed
	snapshot.Close()
	snapshot.Close()
	if used := engine.Stats().MemoryUsed; used >= usedBefore {
		t.Errorf("closing the snapshot changed the memory in use from %d to %d", usedBefore, used)
	}
	if _, err := engine.Query(t.Context(), query, nil, quiver.WithSnapshot(snapshot)); !errors.Is(err, quiver.ErrClosed) {
		t.Errorf("a query on a closed snapshot returned %v", err)
	}
}

func TestQueryMemoryLimitAppliesToEachQuery(t *testing.T) {
	engine := enginetest.OpenPeople(t, quiver.WithQueryMemoryLimit(8<<20))
	for rowCount, expected := range map[int]error{1000: nil, 3_000_000: quiver.ErrMemory} {
		const query = "UNWIND range(1, $n) AS x RETURN count(DISTINCT toString(x))"
		if _, _, err := enginetest.RunQuery(t.Context(), engine, query, quiver.Params{"n": rowCount}); !errors.Is(err, expected) {
			t.Errorf("%d rows: got %v, expected %v", rowCount, err, expected)
		}
	}
}
