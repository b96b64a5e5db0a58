package bolt

import (
	"bytes"
	"encoding/binary"
	"math"
	"net"
	"slices"
	"time"

	"github.com/quivergraph/quiver/internal/server/packstream"
	"github.com/quivergraph/quiver/internal/server/service"
)

// flushBytes is how much output is buffered before it is written. A blocked write applies back-pressure to the query.
const flushBytes = 64 << 10

// outbox frames and buffers a connection's responses. It keeps the first write error.
type outbox struct {
	conn         net.Conn
	buffer       []byte
	messageStart int
	err          error

	writeTimeout        time.Duration
	deadlineRenewalTime time.Time
}

// beginMessage reserves a chunk header. The caller appends the message to buffer, and calls endMessage.
func (o *outbox) beginMessage() {
	o.messageStart = len(o.buffer)
	o.buffer = append(o.buffer, 0, 0)
}

func (o *outbox) endMessage() {
	if body := o.buffer[o.messageStart+2:]; len(body) <= math.MaxUint16 {
		binary.BigEndian.PutUint16(o.buffer[o.messageStart:], uint16(len(body)))
	} else {
		o.buffer = o.buffer[:o.messageStart]
		for chunk := range slices.Chunk(bytes.Clone(body), math.MaxUint16) {
			o.buffer = append(binary.BigEndian.AppendUint16(o.buffer, uint16(len(chunk))), chunk...)
		}
	}
	if o.buffer = append(o.buffer, 0, 0); len(o.buffer) >= flushBytes {
		o.flush()
	}
}

// entry is an entry of a response's metadata. A slice of them, unlike a map, needs no allocation and no hashing.
type entry struct {
	key   string
	value any
}

// sendSummary sends SUCCESS or FAILURE, as tag says.
func (o *outbox) sendSummary(tag byte, entries ...entry) {
	o.beginMessage()
	o.buffer = packstream.AppendMapHeader(packstream.AppendStructureHeader(o.buffer, tag, 1), len(entries))
	for _, e := range entries {
		o.buffer = valueEncoder{}.appendValue(packstream.AppendString(o.buffer, e.key), e.value)
	}
	o.endMessage()
}

func (o *outbox) sendIgnored() {
	o.beginMessage()
	o.buffer = packstream.AppendStructureHeader(o.buffer, tagIgnored, 0)
	o.endMessage()
}

func (o *outbox) setWriteTimeout(timeout time.Duration) {
	o.writeTimeout, o.deadlineRenewalTime = timeout, time.Time{}
}

func (o *outbox) flush() {
	if o.err == nil && len(o.buffer) > 0 {
		if now := time.Now(); now.After(o.deadlineRenewalTime) {
			o.deadlineRenewalTime = now.Add(o.writeTimeout / service.TimeoutPrecision)
			o.err = o.conn.SetWriteDeadline(now.Add(o.writeTimeout))
		}
		if o.err == nil {
			_, o.err = o.conn.Write(o.buffer)
		}
	}
	if o.buffer = o.buffer[:0]; cap(o.buffer) > 4*flushBytes {
		o.buffer = nil // an idle connection must not retain its largest record
	}
}
