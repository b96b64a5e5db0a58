package quiver

import (
	"runtime"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/testknobs"
)

// Option is a setting for [Open].
type Option func(*options)

type options struct {
	csr, lenient, lazy       bool
	metadataOnly             bool
	threads                  int
	memoryLimit, columnCache int64
	queryMemoryLimit         int64
	s3                       S3Options
	progress                 func(task string, done, total int64)
	tuning                   testknobs.Settings
}

func init() {
	testknobs.Option = func(s testknobs.Settings) any { return Option(func(o *options) { o.tuning = s }) }
}

// WithCSR sets whether to keep adjacency indexes. The default is true. Without them every hop is a join.
func WithCSR(on bool) Option { return func(o *options) { o.csr = on } }

// WithThreads sets the most workers that one query uses. The default, or 0, is GOMAXPROCS.
func WithThreads(n int) Option { return func(o *options) { o.threads = n } }

// WithMemoryLimit sets the bytes that indexes, the column cache and running queries may hold together.
// The default, or 0, is [DefaultMemoryLimit].
func WithMemoryLimit(bytes int64) Option { return func(o *options) { o.memoryLimit = bytes } }

// WithQueryMemoryLimit sets the bytes that one running query may hold. With 0, the default, only the engine's memory limit applies.
func WithQueryMemoryLimit(bytes int64) Option { return func(o *options) { o.queryMemoryLimit = bytes } }

// WithColumnCache sets the bytes of decoded columns that are kept between queries. With 0, every query reads
// the files. By default the cache may use whatever part of the memory limit nothing else needs.
func WithColumnCache(bytes int64) Option { return func(o *options) { o.columnCache = bytes } }

// WithLenient sets whether a label, type or property that no table has is an empty match or null,
// as in openCypher. By default it is an error.
func WithLenient(on bool) Option { return func(o *options) { o.lenient = on } }

// WithLazyIndexes sets whether each index is built on first use, which suits a program that runs one query.
// By default Open builds and validates them all.
func WithLazyIndexes(on bool) Option { return func(o *options) { o.lazy = on } }

// WithProgress sets a callback for the progress of long tasks, such as building an index.
// It may be called from several goroutines at once.
func WithProgress(report func(task string, done, total int64)) Option {
	return func(o *options) { o.progress = report }
}

// S3Options are the connection settings for s3:// sources. An empty field is taken from the AWS environment variables and files.
type S3Options struct {
	Endpoint, Region, AccessKey, SecretKey, SessionToken, Profile string
	// InstanceMetadata allows Quiver to ask the EC2 instance metadata service for credentials, if nothing else provides them.
	InstanceMetadata bool
}

// WithS3 sets the connection settings for s3:// sources.
func WithS3(s3 S3Options) Option { return func(o *options) { o.s3 = s3 } }

// DefaultMemoryLimit returns half of the container's memory, or of the machine's if that is less.
// The other half is for the host program and the garbage collector.
func DefaultMemoryLimit() int64 { return getAvailableMemory() / 2 }

var getAvailableMemory = sync.OnceValue(func() int64 {
	available, err := memlimit.FromSystem()
	if err != nil {
		available = 4 << 30
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		available = min(available, container)
	}
	return int64(available)
})

const maxThreads = 1024

func resolveOptions(settings []Option) (options, error) {
	o := options{csr: true, columnCache: 1<<63 - 1}
	for _, option := range settings {
		option(&o)
	}
	switch {
	case o.threads < 0 || o.threads > maxThreads:
		return o, errs.New(errs.Config, "the number of threads must be from 1 to %d, not %d", maxThreads, o.threads)
	case o.queryMemoryLimit < 0:
		return o, errs.New(errs.Config, "the query memory limit (%d) cannot be negative", o.queryMemoryLimit)
	case o.memoryLimit < 0 || o.columnCache < 0:
		return o, errs.New(errs.Config, "the memory limit (%d) and the column cache's size (%d) cannot be negative",
			o.memoryLimit, o.columnCache)
	}
	if o.threads == 0 {
		o.threads = runtime.GOMAXPROCS(0)
	}
	if o.memoryLimit == 0 {
		o.memoryLimit = DefaultMemoryLimit()
	}
	o.columnCache = min(o.columnCache, o.memoryLimit)
	return o, nil
}

// QueryOption is a setting for [Engine.Query].
type QueryOption func(*stream)

// WithAllocator allocates the buffers of a result's batches from mem, such as C memory for a batch that leaves Go.
// It must be safe for concurrent use.
func WithAllocator(mem memory.Allocator) QueryOption { return func(s *stream) { s.mem = mem } }

// WithLosslessTypes keeps computed numbers, timestamps and durations in Quiver's Arrow extension types, which preserve each
// value's own type, zone and precision. By default they are converted to native Arrow types. Go rows are the same either way.
func WithLosslessTypes() QueryOption { return func(s *stream) { s.isLossless = true } }

// WithSink makes Query run to completion on the calling goroutine, and pass each batch to sink instead of the result.
// A batch is valid only during that call, unless sink retains it.
// Unless the query orders its rows, several workers may call sink at once. If it fails, the query stops with an
// [ErrCanceled] that wraps its error. Errors that arise as the query runs still come from the result.
// The sink must not close the engine, which would wait for the sink.
func WithSink(sink func(arrow.RecordBatch) error) QueryOption {
	return func(s *stream) { s.sink = sink }
}
