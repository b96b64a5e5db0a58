//go:build cgo

// Command native is the C shared library behind the Python package. Build it with -buildmode=c-shared.
//
// Python runs signal handlers only between foreign calls. So each entry point starts its work on a goroutine and waits
// briefly, and Python calls quiver_wait until the work has ended, then quiver_finish.
// The exception is a short query, which quiver_execute runs on the calling thread.
package main

// #include "native.h"
import "C"

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/cgo"
	"runtime/debug"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"
)

func main() {}

const (
	pollInterval       = 25 * time.Millisecond
	maxBufferedReplies = 16 // the number of replies that a streamed query may produce ahead of Python
)

// reply is one message from a call to Python.
type reply struct {
	schema *arrow.Schema // set if the reply carries batches, even none
	blocks []block
	value  any // goes to Python as JSON
	err    error
	last   bool
}

// call is an operation in progress. Its goroutine always ends by sending a reply with last set.
type call struct {
	cancel  context.CancelFunc
	replies chan reply
	ended   bool
}

// operationFunc computes a call's last reply, and may send earlier ones.
type operationFunc func(ctx context.Context, intermediateReplies chan<- reply) reply

func startCall(out *C.QuiverCall, capacity int, operation operationFunc) C.int {
	ctx, cancel := context.WithCancel(context.Background())
	c := &call{cancel: cancel, replies: make(chan reply, capacity)}
	out.handle = C.uintptr_t(cgo.NewHandle(c))
	go func() { c.replies <- runWithRecovery(func() reply { return operation(ctx, c.replies) }) }()
	return c.wait(out)
}

// runWithRecovery returns the result of operation as a call's last reply. A panic, which would abort the interpreter, becomes an error.
func runWithRecovery(operation func() reply) (last reply) {
	defer func() {
		if p := recover(); p != nil {
			last.err = fmt.Errorf("internal error: %v\n%s", p, debug.Stack())
		}
		last.last = true
	}()
	return operation()
}

func (c *call) wait(out *C.QuiverCall) C.int {
	timer := time.NewTimer(pollInterval)
	defer timer.Stop()
	select {
	case r := <-c.replies:
		// A reply with only a schema is not merged with later ones, so that the query's later errors come from its reader.
		for n := len(c.replies); n > 0 && len(r.blocks) > 0; n-- {
			next := <-c.replies
			r.blocks, r.err, r.last = append(r.blocks, next.blocks...), next.err, next.last
		}
		c.ended = r.last
		return r.deliverTo(out)
	case <-timer.C:
		return 0
	}
}

func (r reply) deliverTo(out *C.QuiverCall) (flags C.int) {
	if r.last {
		flags |= C.QUIVER_ENDED
	}
	if r.schema != nil {
		flags |= C.QUIVER_BATCHES
		schema := C.quiver_stream(&out.batches, unsafe.SliceData(r.blocks), C.size_t(len(r.blocks)))
		cdata.ExportArrowSchema(r.schema, (*cdata.CArrowSchema)(unsafe.Pointer(schema)))
	}
	if r.err != nil {
		flags, r.value = flags|C.QUIVER_FAILED, toPythonError(r.err)
	}
	if r.value != nil {
		text, err := json.Marshal(r.value)
		if err != nil {
			return flags | reply{err: err}.deliverTo(out)
		}
		flags, out.text = flags|C.QUIVER_TEXT, C.CString(string(text))
	}
	return flags
}

// quiver_wait returns when the call has a reply, or after pollInterval.
//
//export quiver_wait
func quiver_wait(out *C.QuiverCall) C.int {
	C.quiver_clear(out)
	return cgo.Handle(out.handle).Value().(*call).wait(out)
}

// quiver_finish stops the call if it is still running, waits for it, and frees what it holds.
//
//export quiver_finish
func quiver_finish(out *C.QuiverCall) {
	C.quiver_clear(out)
	if out.handle == 0 {
		return
	}
	handle := cgo.Handle(out.handle)
	c := handle.Value().(*call)
	handle.Delete()
	out.handle = 0
	c.cancel()
	for !c.ended {
		r := <-c.replies
		freeBlocks(r.blocks)
		c.ended = r.last
	}
}

// copyText copies bytes that Python owns. Unlike C.GoStringN, it takes more than 2 GiB.
func copyText(text *C.char, size C.size_t) string {
	return string(unsafe.Slice((*byte)(unsafe.Pointer(text)), size))
}
