package bolt

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/quivergraph/quiver/internal/server/service"
)

// readAheadDelay is the longest that a request runs before the connection is watched for RESET and for a disconnect.
const readAheadDelay = 5 * time.Millisecond

// maxQueuedMessages bounds the messages that are read ahead, as maxMessageBytes bounds their total size.
const maxQueuedMessages = 1024

// reusedBufferBytes is the size up to which a message needs no allocation.
const reusedBufferBytes = 1024

// inbox reads a connection's messages. The goroutine that handles them also reads them, so a short query pays for no hand-off.
// Only while a request takes long does a second goroutine read ahead.
//
// No timer is stopped or reset for each message, since that can wake another thread. A timer checks the state when it fires instead.
type inbox struct {
	reader *bufio.Reader
	parent context.Context
	buffer [reusedBufferBytes]byte

	mutex           sync.Mutex
	changed         sync.Cond
	maxMessageBytes int
	queue           [][]byte
	queuedBytes     int
	pendingResets   int // read, but not yet returned by receive
	err             error
	ctx             context.Context // of the queries since the last RESET
	cancel          context.CancelFunc

	// The timers are nil until the login, which raises the limit on the size of the following messages.
	readAheadTimer, idleTimer *time.Timer
	isReadAheadScheduled      bool
	isReadingAhead            bool
	isHandling                bool      // a request is being handled
	waitStartTime             time.Time // zero unless receive is running
}

func newInbox(ctx context.Context, reader *bufio.Reader, maxMessageBytes int) *inbox {
	in := &inbox{reader: reader, parent: ctx, maxMessageBytes: maxMessageBytes}
	in.changed.L = &in.mutex
	in.ctx, in.cancel = context.WithCancel(ctx)
	return in
}

// completeLogin applies limits, and enables reading ahead. A read deadline could not enforce limits.IdleTimeout,
// since it would also apply to reading ahead during a long query.
func (in *inbox) completeLogin(limits service.Limits, closeConnection func()) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.maxMessageBytes = int(limits.MaxMessageBytes)
	in.readAheadTimer, in.isReadAheadScheduled = time.AfterFunc(readAheadDelay, in.readAhead), true
	in.idleTimer = time.AfterFunc(limits.IdleTimeout, func() {
		if in.checkIdleTime(limits.IdleTimeout) {
			closeConnection()
		}
	})
}

// checkIdleTime reports whether receive has waited for timeout. If not, it schedules the next check.
func (in *inbox) checkIdleTime(timeout time.Duration) (hasExpired bool) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if !in.waitStartTime.IsZero() {
		timeout -= time.Since(in.waitStartTime)
	}
	if timeout > 0 && in.err == nil {
		in.idleTimer.Reset(timeout)
	}
	return timeout <= 0
}

// hasPendingInput reports whether receive would find data without waiting. It ends the handling of the previous request.
func (in *inbox) hasPendingInput() bool {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.isHandling = false
	return len(in.queue) > 0 || !in.isReadingAhead && in.reader.Buffered() > 0
}

// receive returns the next message, which is valid until the next call, and the context for its queries,
// which is already canceled if a RESET follows the message.
func (in *inbox) receive() (message []byte, ctx context.Context, err error) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	for in.isHandling, in.waitStartTime = false, time.Now(); in.isReadingAhead && len(in.queue) == 0; {
		in.changed.Wait()
	}
	if len(in.queue) > 0 {
		message, in.queue[0] = in.queue[0], nil
		in.queue, in.queuedBytes = in.queue[1:], in.queuedBytes-len(message)
	} else if in.err == nil {
		message = in.readNextMessage(in.buffer[:0])
	}
	if in.waitStartTime = (time.Time{}); message == nil {
		return nil, nil, in.err
	}
	if isReset(message) {
		if in.pendingResets--; in.pendingResets == 0 && in.err == nil {
			in.ctx, in.cancel = context.WithCancel(in.parent)
		}
	}
	if in.isHandling = in.readAheadTimer != nil; in.isHandling && !in.isReadAheadScheduled {
		in.isReadAheadScheduled = true
		in.readAheadTimer.Reset(readAheadDelay)
	}
	return message, in.ctx, nil
}

func (in *inbox) readAhead() {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.isReadAheadScheduled = false; in.isReadingAhead {
		return
	}
	in.isReadingAhead = true
	for in.isHandling && in.err == nil && len(in.queue) < maxQueuedMessages && in.queuedBytes < in.maxMessageBytes {
		if message := in.readNextMessage(nil); message != nil {
			in.queue, in.queuedBytes = append(in.queue, message), in.queuedBytes+len(message)
		}
		in.changed.Signal()
	}
	in.isReadingAhead = false
	in.changed.Signal()
}

// readNextMessage appends one message to buffer, or sets in.err and returns nil. It cancels the queries on RESET or on an error.
// It releases the mutex while it reads.
func (in *inbox) readNextMessage(buffer []byte) []byte {
	limit := in.maxMessageBytes
	in.mutex.Unlock()
	message, err := readMessage(in.reader, buffer, limit)
	in.mutex.Lock()
	if err != nil {
		in.err = err
		in.cancel()
	} else if isReset(message) {
		in.pendingResets++
		in.cancel()
	}
	return message
}

func (in *inbox) close() {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.err = net.ErrClosed; in.idleTimer != nil {
		in.idleTimer.Stop()
		in.readAheadTimer.Stop()
	}
	in.cancel()
}

func isReset(message []byte) bool { return len(message) == 2 && message[1] == tagReset }

// readMessage appends chunks to message, which is empty, up to an empty chunk. An empty chunk between messages is a keep-alive.
func readMessage(reader *bufio.Reader, message []byte, maxBytes int) ([]byte, error) {
	for {
		header, err := reader.Peek(2)
		if err != nil {
			return nil, err
		}
		start, size := len(message), int(binary.BigEndian.Uint16(header))
		_, _ = reader.Discard(2) // Peek has buffered them
		if size == 0 && start > 0 {
			return message, nil
		} else if start+size > maxBytes {
			return nil, service.NewError(service.CodeInvalidRequest, "the message exceeds the limit of %d bytes", maxBytes)
		}
		message = slices.Grow(message, size)[:start+size]
		if _, err := io.ReadFull(reader, message[start:]); err != nil {
			return nil, err
		}
	}
}
