//go:build cgo

package main

// #include "native.h"
import "C"

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"

	"github.com/quivergraph/quiver"
)

// query is a request to run, as decodeQuery reads it.
type query struct {
	engine   C.int64_t
	encoded  string
	deadline time.Time // zero for none
	options  []quiver.QueryOption
}

// newQuery takes a timeout in seconds, which may be infinite.
func newQuery(engine C.int64_t, request *C.char, size C.size_t, timeout C.double, lossless C.int) query {
	q := query{engine: engine, encoded: copyText(request, size)}
	if nanos := float64(timeout) * float64(time.Second); nanos < math.MaxInt64 {
		q.deadline = time.Now().Add(time.Duration(nanos))
	}
	if lossless != 0 {
		q.options = append(q.options, quiver.WithLosslessTypes())
	}
	return q
}

// run decodes the request and calls execute with it, under the request's deadline.
func (q query) run(ctx context.Context, execute func(context.Context, *engine, string, quiver.Params) reply) reply {
	if !q.deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, q.deadline)
		defer cancel()
	}
	e, err := lookupEngine(q.engine)
	if err != nil {
		return reply{err: err}
	}
	text, params, err := decodeQuery(q.encoded)
	if err != nil {
		return reply{err: err}
	}
	return execute(ctx, e, text, params)
}

// quiver_explain replies with a plan's text.
//
//export quiver_explain
func quiver_explain(out *C.QuiverCall, id C.int64_t, request *C.char, size C.size_t, analyze C.int) C.int {
	q := query{engine: id, encoded: copyText(request, size)}
	return startCall(out, 1, func(ctx context.Context, _ chan<- reply) reply {
		return q.run(ctx, func(ctx context.Context, e *engine, text string, params quiver.Params) reply {
			describe := e.Explain
			if analyze != 0 {
				describe = e.Profile
			}
			plan, err := describe(ctx, text, params)
			return reply{value: plan, err: err}
		})
	})
}

// maxInlineRequestBytes bounds the decoding of parameters on the calling thread, which a restart repeats.
const maxInlineRequestBytes = 16 << 10

// quiver_execute replies once, with all the batches and any notices. It first tries the query on the calling thread,
// since a hand-off to a goroutine and back wakes two threads, which takes longer than a point query.
//
//export quiver_execute
func quiver_execute(out *C.QuiverCall, id C.int64_t, request *C.char, size C.size_t, timeout C.double, lossless C.int) C.int {
	q := newQuery(id, request, size, timeout, lossless)
	if size <= maxInlineRequestBytes {
		r := runWithRecovery(func() reply { return q.collectResult(context.Background(), (*quiver.Engine).TryQuery) })
		if r.schema != nil || r.err != nil {
			return r.deliverTo(out)
		}
	}
	return startCall(out, 1, func(ctx context.Context, _ chan<- reply) reply { return q.collectResult(ctx, (*quiver.Engine).Query) })
}

// queryMethod is Engine.Query or Engine.TryQuery.
type queryMethod func(*quiver.Engine, context.Context, string, quiver.Params, ...quiver.QueryOption) (*quiver.Result, error)

// collectResult returns a reply with the complete result, or an empty reply if method returns neither a result nor an error.
func (q query) collectResult(ctx context.Context, method queryMethod) reply {
	return q.run(ctx, func(ctx context.Context, e *engine, text string, params quiver.Params) reply {
		c := collector{limit: e.memoryLimit}
		result, err := method(e.Engine, ctx, text, params, append(q.options, quiver.WithSink(c.add))...)
		if result == nil {
			return reply{err: err}
		}
		defer result.Close()
		if result.Next(); result.Err() != nil {
			freeBlocks(c.blocks)
			return reply{err: cmp.Or(c.err, result.Err())}
		}
		return newSchemaReply(result, c.blocks)
	})
}

// collector copies a result out of Go on the workers that produce it.
type collector struct {
	limit int64

	mu     sync.Mutex
	blocks []block
	bytes  int64
	err    error
}

func (c *collector) add(batch arrow.RecordBatch) error {
	b, size, err := exportBatch(batch)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blocks = append(c.blocks, b)
	if c.bytes += int64(size); c.bytes > c.limit {
		err = &quiver.Error{Kind: quiver.ErrMemory, Message: fmt.Sprintf(
			"the result is larger than the memory limit of %s; stream it with execute_batches, or raise memory_limit",
			humanize.IBytes(uint64(c.limit)))}
	}
	c.err = cmp.Or(c.err, err)
	return c.err
}

func newSchemaReply(result *quiver.Result, blocks []block) reply {
	r := reply{schema: result.Schema(), blocks: blocks}
	if notices := result.Notices(); len(notices) > 0 {
		r.value = notices
	}
	return r
}

// quiver_execute_batches replies with the schema and any notices, and then with batches as they are produced.
//
//export quiver_execute_batches
func quiver_execute_batches(out *C.QuiverCall, id C.int64_t, request *C.char, size C.size_t, timeout C.double, lossless C.int) C.int {
	q := newQuery(id, request, size, timeout, lossless)
	return startCall(out, maxBufferedReplies, func(ctx context.Context, intermediateReplies chan<- reply) reply {
		return q.run(ctx, func(ctx context.Context, e *engine, text string, params quiver.Params) reply {
			result, err := e.Query(ctx, text, params, q.options...)
			if err != nil {
				return reply{err: err}
			}
			defer result.Close()
			intermediateReplies <- newSchemaReply(result, nil)
			for result.Next() {
				b, _, err := exportBatch(result.RecordBatch())
				if err != nil {
					return reply{err: err}
				}
				intermediateReplies <- reply{schema: result.Schema(), blocks: []block{b}}
			}
			return reply{err: result.Err()}
		})
	})
}
