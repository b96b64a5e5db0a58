package ipcfile

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// encodeBatches returns an IPC file or stream whose columns are the row number, and that number as a string.
func encodeBatches(t testing.TB, isStream bool, batchCount, batchSize int, metadata map[string]string, options ...ipc.Option) []byte {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "integer", Type: arrow.PrimitiveTypes.Int64}, {Name: "string", Type: arrow.BinaryTypes.String},
	}, new(arrow.MetadataFrom(metadata)))
	options = append(options, ipc.WithSchema(schema))
	var data bytes.Buffer
	var writer interface {
		io.Closer
		Write(arrow.RecordBatch) error
	} = ipc.NewWriter(&data, options...)
	if !isStream {
		var err error
		writer, err = ipc.NewFileWriter(&data, options...)
		must.Succeed(t, err)
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for row := range batchCount * batchSize {
		builder.Field(0).(*array.Int64Builder).Append(int64(row))
		builder.Field(1).(*array.StringBuilder).Append(fmt.Sprint(row))
		if (row+1)%batchSize == 0 {
			must.Succeed(t, writer.Write(builder.NewRecordBatch()))
		}
	}
	must.Succeed(t, writer.Close())
	return data.Bytes()
}

func openFile(t testing.TB, store *storage.Store, path string) (*segment.File, error) {
	info, err := store.Stat(t.Context(), path)
	must.Succeed(t, err)
	data, err := store.Open(t.Context(), info)
	must.Succeed(t, err)
	f, err := Open(t.Context(), path, "id", data)
	if err != nil {
		data.Close()
	}
	return f, err
}

// openRemoteFile serves data from a mock S3 server, and returns the open file and a count of the GET requests.
func openRemoteFile(t *testing.T, data []byte) (*segment.File, *atomic.Int32) {
	requestCount := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			requestCount.Add(1)
		}
		http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(data))
	}))
	t.Cleanup(server.Close)
	f, err := openFile(t, storage.New(storage.Options{Endpoint: server.URL, AccessKey: "mock", SecretKey: "mock"}), "s3://bucket/t.arrow")
	must.Succeed(t, err)
	return f, requestCount
}

// assertRowNumbers checks that each value of field is its row number.
func assertRowNumbers(t *testing.T, f *segment.File, field int) {
	t.Helper()
	var cursor segment.Cursor
	row := 0
	for _, s := range f.Segments {
		a, err := s.Read(t.Context(), &cursor, field, 0, s.RowCount())
		must.Succeed(t, err)
		for i := range a.Len() {
			must.Equal(t, "value", a.ValueStr(i), fmt.Sprint(row+i))
		}
		row += a.Len()
	}
}

func TestRemoteRequestCount(t *testing.T) {
	for _, c := range []struct {
		isStream                                                bool
		batchCount, batchSize, maxOpenRequests, maxReadRequests int
	}{
		{false, 200, 1, 4, 1}, {true, 200, 1, 2, 1}, // one shared block
		{false, 30, 5000, 8, 2},                         // two shared blocks
		{false, 3, 20000, 6, 3}, {true, 3, 20000, 5, 3}, // one request per batch
	} {
		f, requestCount := openRemoteFile(t, encodeBatches(t, c.isStream, c.batchCount, c.batchSize, nil))
		openRequests := int(requestCount.Swap(0))
		must.Equal(t, "batch count", len(f.Segments), c.batchCount)
		if assertRowNumbers(t, f, 1); openRequests > c.maxOpenRequests || int(requestCount.Load()) > c.maxReadRequests {
			t.Errorf("%+v: opening took %d requests, and reading a column %d", c, openRequests, requestCount.Load())
		}
	}
}

func TestPandasRangeIndex(t *testing.T) {
	metadata := map[string]string{"pandas": `{"index_columns": [{"kind": "range", "name": "id", "start": 0, "stop": 6, "step": 1}]}`}
	f, _ := openRemoteFile(t, encodeBatches(t, false, 3, 2, metadata))
	must.Equal(t, "name", f.Schema.Field(2).Name, "id")
	assertRowNumbers(t, f, 2)
}
