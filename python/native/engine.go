//go:build cgo

package main

// #include "native.h"
import "C"

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/report"
)

type engine struct {
	*quiver.Engine
	memoryLimit      int64
	reportedWarnings sync.Map // by text
}

// engines maps the IDs that Python assigns to open engines. Unlike a cgo.Handle, an ID is safe to use after closing.
var engines sync.Map

func lookupEngine(id C.int64_t) (*engine, error) {
	if e, ok := engines.Load(id); ok {
		return e.(*engine), nil
	}
	return nil, &quiver.Error{Kind: quiver.ErrClosed, Message: "the engine is closed"}
}

// openRequest is the JSON that quiver_open takes.
type openRequest struct {
	GraphFile string
	Config    quiver.Config
	// Streams has a stream index, or null, for each node table and then each relationship table.
	Streams []*int
	Options struct {
		IndexDirectory string           `json:"index_directory"`
		CSR            bool             `json:"use_csr"`
		Lenient        bool             `json:"lenient"`
		LazyIndexes    bool             `json:"lazy_indexes"`
		MetadataOnly   bool             `json:"metadata_only"`
		Threads        int              `json:"threads"`
		MemoryLimit    int64            `json:"memory_limit"`
		ColumnCache    *int64           `json:"column_cache"`
		S3             quiver.S3Options `json:"s3"`
	}
	// AWS holds the environment variables of that prefix. Go sees only the environment that the process started with.
	AWS map[string]string
}

// openReply is the value that quiver_open replies with.
type openReply struct {
	IndexDirectory string `json:"index_directory"`
	// InferredGraphFile and Guesses are set for a directory that has no graph file.
	InferredGraphFile string   `json:"inferred_graph_file"`
	Guesses           []string `json:"guesses"`
}

// quiver_open opens an engine under a new ID, for which quiver_close must follow even on failure.
// It moves the streams, whose array must stay valid until quiver_finish.
//
//export quiver_open
func quiver_open(out *C.QuiverCall, id C.int64_t, request *C.char, streams *C.struct_ArrowArrayStream, n C.size_t) C.int {
	text, p := C.GoString(request), new(progress)
	progressByEngine.Store(id, p)
	return startCall(out, 1, func(ctx context.Context, _ chan<- reply) reply {
		var readers []array.RecordReader
		for i, all := 0, unsafe.Slice(streams, n); i < len(all); i++ {
			imported, err := cdata.ImportCRecordReader((*cdata.CArrowArrayStream)(unsafe.Pointer(&all[i])), nil)
			if err != nil {
				return reply{err: &quiver.Error{Kind: quiver.ErrData, Message: "cannot read a table in memory: " + err.Error()}}
			}
			readers = append(readers, imported.(array.RecordReader))
			defer readers[i].Release()
		}
		var r openRequest
		if err := json.Unmarshal([]byte(text), &r); err != nil {
			return reply{err: &quiver.Error{Kind: quiver.ErrConfig, Message: "a setting has the wrong type: " + err.Error()}}
		}
		var opened openReply
		e, err := r.openEngine(ctx, readers, p, &opened)
		if err == nil {
			engines.Store(id, &engine{Engine: e, memoryLimit: e.Stats().MemoryLimit})
		}
		return reply{value: opened, err: err}
	})
}

func (r *openRequest) openEngine(
	ctx context.Context, readers []array.RecordReader, p *progress, opened *openReply,
) (_ *quiver.Engine, err error) {
	if err := r.syncEnvironment(); err != nil {
		return nil, err
	}
	if lacksGraphFile(r.GraphFile) {
		r.Config, err = r.inferConfig(ctx, p, opened)
	} else if r.GraphFile != "" {
		r.Config, err = quiver.LoadConfig(r.GraphFile)
	}
	if err != nil {
		return nil, err
	}
	for i, stream := range r.Streams {
		switch nodes := len(r.Config.Nodes); {
		case stream == nil:
		case i < nodes:
			r.Config.Nodes[i].Source.Reader = readers[*stream]
		default:
			r.Config.Relationships[i-nodes].Source.Reader = readers[*stream]
		}
	}
	o := r.Options
	r.Config.IndexDirectory = cmp.Or(o.IndexDirectory, r.Config.IndexDirectory)
	opened.IndexDirectory = r.Config.IndexDirectory
	options := []quiver.Option{
		quiver.WithCSR(o.CSR), quiver.WithLenient(o.Lenient), quiver.WithLazyIndexes(o.LazyIndexes),
		quiver.WithThreads(o.Threads), quiver.WithMemoryLimit(o.MemoryLimit), quiver.WithS3(o.S3), quiver.WithProgress(p.report),
		quiver.WithMetadataOnly(o.MetadataOnly),
	}
	if o.ColumnCache != nil {
		options = append(options, quiver.WithColumnCache(*o.ColumnCache))
	}
	return quiver.Open(ctx, r.Config, options...)
}

func (r *openRequest) syncEnvironment() error {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if _, kept := r.AWS[name]; !kept && strings.HasPrefix(name, "AWS_") {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	for name, value := range r.AWS {
		if os.Getenv(name) != value {
			if err := os.Setenv(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// minBytesToFreeOSMemory is the engine size above which closing returns memory to the operating system. Python's allocations
// do not trigger Go's garbage collector, so the memory would otherwise stay resident for minutes.
const minBytesToFreeOSMemory = 64 << 20

// quiver_close closes an engine, if id is open.
//
//export quiver_close
func quiver_close(id C.int64_t) {
	progressByEngine.Delete(id)
	stored, ok := engines.LoadAndDelete(id)
	if !ok {
		return
	}
	e := stored.(*engine)
	usedBytes := e.Stats().MemoryUsed
	e.Close()
	if usedBytes > minBytesToFreeOSMemory {
		debug.FreeOSMemory()
	}
}

// startValueCall starts a call that has one reply, whose value comes from an engine.
func startValueCall(out *C.QuiverCall, id C.int64_t, value func(context.Context, *engine) (any, error)) C.int {
	return startCall(out, 1, func(ctx context.Context, _ chan<- reply) (r reply) {
		e, err := lookupEngine(id)
		if err == nil {
			r.value, err = value(ctx, e)
		}
		r.err = err
		return r
	})
}

//export quiver_refresh
func quiver_refresh(out *C.QuiverCall, id C.int64_t) C.int {
	return startValueCall(out, id, func(ctx context.Context, e *engine) (any, error) { return nil, e.Refresh(ctx) })
}

//export quiver_store_indexes
func quiver_store_indexes(out *C.QuiverCall, id C.int64_t) C.int {
	return startValueCall(out, id, func(ctx context.Context, e *engine) (any, error) { return nil, e.StoreIndexes(ctx) })
}

//export quiver_schema
func quiver_schema(out *C.QuiverCall, id C.int64_t) C.int {
	return startValueCall(out, id, func(ctx context.Context, e *engine) (any, error) { return e.Schema(ctx) })
}

// quiver_format_schema replies with the schema as text, in one of report.SchemaFormats.
//
//export quiver_format_schema
func quiver_format_schema(out *C.QuiverCall, id C.int64_t, format *C.char) C.int {
	name := C.GoString(format)
	return startValueCall(out, id, func(ctx context.Context, e *engine) (any, error) {
		writeSchema, err := report.GetSchemaWriter(name)
		if err != nil {
			return nil, &quiver.Error{Kind: quiver.ErrArgument, Message: err.Error()}
		}
		schema, err := e.Schema(ctx)
		if err != nil {
			return nil, err
		}
		var text strings.Builder
		err = writeSchema(&text, report.Graph{Schema: schema, Stats: e.Stats()})
		return text.String(), err
	})
}

//export quiver_stats
func quiver_stats(out *C.QuiverCall, id C.int64_t) C.int {
	return startValueCall(out, id, func(_ context.Context, e *engine) (any, error) { return e.Stats(), nil })
}

// quiver_take_warnings replies with the command's warnings about the data that it has not returned before, if any.
// It reads no source, so it runs on the calling thread.
//
//export quiver_take_warnings
func quiver_take_warnings(out *C.QuiverCall, id C.int64_t) C.int {
	return runWithRecovery(func() (r reply) {
		e, err := lookupEngine(id)
		if err != nil {
			return r
		}
		var text strings.Builder
		stats := e.Stats()
		report.WriteWarnings(&text, stats)
		var warnings []string
		for _, warning := range append(stats.Notices, strings.Split("\n"+strings.TrimSpace(text.String()), "\nwarning: ")[1:]...) {
			if _, isReported := e.reportedWarnings.LoadOrStore(warning, true); !isReported {
				warnings = append(warnings, warning)
				r.value = warnings
			}
		}
		return r
	}).deliverTo(out)
}
