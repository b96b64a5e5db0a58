package lance

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/lance/datafile"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// TestReadsFetchOnlyRequestedRanges serves the data files over HTTP, to count requests and bytes.
func TestReadsFetchOnlyRequestedRanges(t *testing.T) {
	var requests, sent atomic.Int64
	files := http.FileServer(http.Dir("."))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		files.ServeHTTP(countingWriter{w, &sent}, r)
	}))
	defer server.Close()
	remote := storage.New(storage.Options{Endpoint: server.URL, Region: "test", AccessKey: "test", SecretKey: "test"})
	defer remote.Close()

	for _, c := range []struct {
		dataset, column string
		version         datafile.Version
		requests        int64
	}{
		{"scalars_20", "url", datafile.Version{Major: 2}, 2}, // offsets, then bytes
		{"scalars_22", "url", datafile.Version{Major: 2, Minor: 2}, 1},
		{"nested_22", "vector", datafile.Version{Major: 2, Minor: 2}, 1},
		{"nested_22", "essay", datafile.Version{Major: 2, Minor: 2}, 1},
	} {
		d := openDataset(t, newLocalStore(), getFixturePath(c.dataset), "")
		f, field := d.Fragments()[0], d.Schema().FieldIndices(c.column)[0]
		id := d.fields[field].id
		path := storage.Join("s3://testdata", c.dataset+".lance", "data", filepath.Base(f.columns[id].file.Path))
		file := datafile.New(remote, newCache(), path, 0, c.version)
		defer file.Release()
		f.columns[id] = columnLocation{file, f.columns[id].index}
		measureTake := func(rows ...uint32) (int64, int64) {
			requests.Store(0)
			sent.Store(0)
			_, err := f.Take(t.Context(), field, rows)
			must.Succeed(t, err)
			return requests.Load(), sent.Load()
		}
		measureTake(0)
		last := uint32(f.PhysicalRows() - 1)
		oneRequests, oneBytes := measureTake(last)
		manyRequests, manyBytes := measureTake(0, last/4, last/2, last)
		if oneRequests > c.requests || manyRequests != c.requests || 3*oneBytes > manyBytes {
			t.Errorf("%s of %s: one row took %d requests and %d bytes, and four from end to end %d and %d",
				c.column, c.dataset, oneRequests, oneBytes, manyRequests, manyBytes)
		}
	}
}

type countingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.sent.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func TestCloseDuringConcurrentReads(t *testing.T) {
	for round := range 10 {
		path := copyFixture(t, []string{"scalars_22", "nested_21"}[round%2])
		d := openDataset(t, newLocalStore(), path, "")
		must.Succeed(t, parallel.For(t.Context(), 4, 12, func(_, task int) error {
			if task == round {
				d.Close()
			}
			if err := readAll(t.Context(), d); !errors.Is(err, errs.Closed) || errors.Is(err, errs.Internal) {
				return err
			}
			return nil
		}))
		if n := countOpenFiles(t, path); n != 0 {
			t.Errorf("%d descriptors and mappings outlive Close", n)
		}
	}
}
