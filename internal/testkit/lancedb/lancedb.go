// Package lancedb drives the real LanceDB writer from tests. It needs node, and the modules of this
// directory's package.json on NODE_PATH.
package lancedb

import (
	"bytes"
	_ "embed" // for the driver
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/quivergraph/quiver/internal/testkit/suite"
)

//go:embed driver.cjs
var driver string

// Writer is a running LanceDB. It is safe for concurrent use, and does one operation at a time.
// Its methods take the path of a table, which ends in .lance, and return the version that they committed.
type Writer struct {
	Format string // the file format of new tables, such as "2.0"; empty for LanceDB's default

	mutex    sync.Mutex
	requests *json.Encoder
	replies  *json.Decoder
}

type request map[string]any

type reply struct {
	Version uint64
	Rows    []byte
	Timing  Timing
	Error   string
}

// Start runs LanceDB until the test ends.
func Start(t testing.TB) *Writer {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil {
		suite.Missing(t, "node")
	}
	command := exec.Command("node", "-e", driver)
	command.Stderr = os.Stderr
	command.Env = append(os.Environ(), "LANCEDB_LOG=error", "LANCE_LOG=error")
	in, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait() // it reports the kill
	})
	w := &Writer{requests: json.NewEncoder(in), replies: json.NewDecoder(out)}
	var ready reply
	if err := w.replies.Decode(&ready); err != nil {
		t.Fatalf("starting LanceDB: %v", err)
	}
	if ready.Error != "" {
		suite.Missing(t, "the modules of internal/testkit/lancedb/package.json on NODE_PATH: "+ready.Error)
	}
	return w
}

func (w *Writer) call(operation, path string, r request) (response reply, err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	r["operation"], r["path"], r["format"] = operation, path, w.Format
	if err = w.requests.Encode(r); err == nil {
		err = w.replies.Decode(&response)
	}
	if err == nil && response.Error != "" {
		err = fmt.Errorf("LanceDB: %s of %s: %s", operation, path, response.Error)
	}
	return response, err
}

func (w *Writer) commit(operation, path string, r request) (uint64, error) {
	response, err := w.call(operation, path, r)
	return response.Version, err
}

func (w *Writer) write(operation, path string, rows arrow.RecordBatch) (uint64, error) {
	var stream bytes.Buffer
	writer := ipc.NewWriter(&stream, ipc.WithSchema(rows.Schema()))
	if err := writer.Write(rows); err != nil {
		return 0, err
	}
	if err := writer.Close(); err != nil {
		return 0, err
	}
	return w.commit(operation, path, request{"rows": stream.Bytes()})
}

// Create creates a table.
func (w *Writer) Create(path string, rows arrow.RecordBatch) (uint64, error) {
	return w.write("create", path, rows)
}

// Overwrite replaces a table's rows and schema.
func (w *Writer) Overwrite(path string, rows arrow.RecordBatch) (uint64, error) {
	return w.write("overwrite", path, rows)
}

// Append adds rows as a new fragment.
func (w *Writer) Append(path string, rows arrow.RecordBatch) (uint64, error) {
	return w.write("append", path, rows)
}

// Delete removes the rows that satisfy the SQL condition where.
func (w *Writer) Delete(path, where string) (uint64, error) {
	return w.commit("delete", path, request{"where": where})
}

// Update sets columns to SQL expressions in the rows that satisfy the SQL condition where.
func (w *Writer) Update(path, where string, values map[string]string) (uint64, error) {
	return w.commit("update", path, request{"where": where, "values": values})
}

// AddColumn adds a column whose values are an SQL expression.
func (w *Writer) AddColumn(path, name, sql string) (uint64, error) {
	return w.commit("addColumn", path, request{"name": name, "sql": sql})
}

// DropColumn removes a column.
func (w *Writer) DropColumn(path, name string) (uint64, error) {
	return w.commit("dropColumn", path, request{"name": name})
}

// RenameColumn renames the column name to newName.
func (w *Writer) RenameColumn(path, name, newName string) (uint64, error) {
	return w.commit("renameColumn", path, request{"name": name, "to": newName})
}

// Compact merges small fragments and applies their deletions. Old versions stay readable.
func (w *Writer) Compact(path string) (uint64, error) { return w.commit("compact", path, request{}) }

// Cleanup compacts, and then removes all older versions and their files. It fails if one has a tag.
func (w *Writer) Cleanup(path string) (uint64, error) { return w.commit("cleanup", path, request{}) }

// Scan returns the latest version's rows, as LanceDB reads them.
func (w *Writer) Scan(path string) (*ipc.Reader, error) {
	response, err := w.call("scan", path, request{})
	if err != nil {
		return nil, err
	}
	return ipc.NewReader(bytes.NewReader(response.Rows))
}

// Read is a read of one column: of some ascending Rows, of the ten rows whose vectors are Nearest by cosine, or else of all.
type Read struct {
	Column  string
	Rows    []int64
	Nearest []float32
}

// Timing is the duration and the result of a read in LanceDB.
type Timing struct {
	Median time.Duration
	Rows   int
	First  []string // up to ten values, as text
}

// Measure repeats a read on one open table.
func (w *Writer) Measure(path string, read Read, runs int) (Timing, error) {
	response, err := w.call("measure", path, request{"column": read.Column, "rows": read.Rows, "nearest": read.Nearest, "runs": runs})
	return response.Timing, err
}
