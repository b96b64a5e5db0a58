package servers

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/server/packstream"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

const (
	tagHello, tagReset, tagRun, tagDiscard, tagPull, tagLogon = 0x01, 0x0F, 0x10, 0x2F, 0x3F, 0x6A
	tagRecord                                                 = 0x71
)

type entries = map[string]any

// rawClient speaks Bolt message by message, for what drivers do not expose.
type rawClient struct {
	net.Conn
	reader *bufio.Reader
	buffer []byte
}

// newRawClient negotiates Bolt 5.4 on conn, and does not log in.
func newRawClient(t testing.TB, conn net.Conn) *rawClient {
	c := &rawClient{Conn: conn, reader: bufio.NewReaderSize(conn, 64<<10)}
	must.Get(c.Write(append([]byte{0x60, 0x60, 0xB0, 0x17, 0, 0, 1, 0xFF, 0, 8, 8, 5}, make([]byte, 8)...)))
	var version [4]byte
	must.Get(io.ReadFull(c.reader, version[:]))
	must.Equal(t, "the version", version, [4]byte{0, 0, 4, 5})
	return c
}

func (s *testServer) connectBolt(t testing.TB) *rawClient {
	c := newRawClient(t, must.Get(net.Dial("tcp", s.boltAddress)))
	c.logIn(t)
	return c
}

func encodeLogin() []byte {
	return append(encodeMessage(tagHello, entries{}), encodeMessage(tagLogon, entries{"principal": "neo4j", "credentials": password})...)
}

func (c *rawClient) logIn(t testing.TB) {
	c.send(encodeLogin())
	checkContains(t, c.receive()+c.receive(), "server:Neo4j/", "]SUCCESS")
}

func appendValue(dst []byte, v any) []byte {
	switch v := v.(type) {
	case int:
		return packstream.AppendInt(dst, int64(v))
	case string:
		return packstream.AppendString(dst, v)
	}
	dst = packstream.AppendMapHeader(dst, len(v.(entries)))
	for key, item := range v.(entries) {
		dst = appendValue(appendValue(dst, key), item)
	}
	return dst
}

func encodeMessage(tag byte, fields ...any) (framed []byte) {
	body := packstream.AppendStructureHeader(nil, tag, len(fields))
	for _, field := range fields {
		body = appendValue(body, field)
	}
	for chunk := range slices.Chunk(body, 0xFFFF) {
		framed = append(binary.BigEndian.AppendUint16(framed, uint16(len(chunk))), chunk...)
	}
	return append(framed, 0, 0)
}

// encodeQuery returns RUN and PULL for all rows.
func encodeQuery(query string, params entries) []byte {
	return append(encodeMessage(tagRun, query, params, entries{}), encodeMessage(tagPull, entries{"n": -1})...)
}

// send ignores a write error, which the next receive reports.
func (c *rawClient) send(messages ...[]byte) { _, _ = c.Write(slices.Concat(messages...)) }

// readMessage returns the next message, which is valid until the next call, or nil if the connection has ended.
func (c *rawClient) readMessage() []byte {
	for c.buffer = c.buffer[:0]; ; {
		header, err := c.reader.Peek(2)
		if err != nil {
			return nil
		}
		start, size := len(c.buffer), int(binary.BigEndian.Uint16(header))
		if must.Get(c.reader.Discard(2)); size == 0 {
			return c.buffer
		}
		c.buffer = slices.Grow(c.buffer, size)[:start+size]
		if _, err := io.ReadFull(c.reader, c.buffer[start:]); err != nil {
			return nil
		}
	}
}

// receive returns the next message as text, such as RECORD[[1]], or CLOSED.
func (c *rawClient) receive() string {
	data := c.readMessage()
	if data == nil {
		return "CLOSED"
	}
	message := must.Get(packstream.Decode(data)).(packstream.Structure)
	return map[byte]string{0x70: "SUCCESS", tagRecord: "RECORD", 0x7E: "IGNORED", 0x7F: "FAILURE"}[message.Tag] + fmt.Sprint(message.Fields)
}

// skipResult reads the responses to RUN and PULL, and returns the number of records.
func (c *rawClient) skipResult() (recordCount int) {
	for c.readMessage(); c.readMessage()[1] == tagRecord; {
		recordCount++
	}
	return recordCount
}
