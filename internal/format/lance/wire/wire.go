// Package wire reads protobuf messages by field number, without generated types, which would register
// themselves globally and could clash with the host program's.
package wire

import (
	"errors"
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// ErrMalformed is the error of a message that does not parse.
var ErrMalformed = errors.New("its metadata is malformed")

// Message is an encoded protobuf message. An absent or malformed field reads as its zero value; Err reports the latter.
type Message struct {
	data      []byte
	malformed *bool // shared with all nested messages
}

// Parse returns the message that data encodes.
func Parse(data []byte) Message { return Message{data, new(bool)} }

// Err returns ErrMalformed if any field read so far, from the root message or a nested one, was malformed.
func (m Message) Err() error {
	if *m.malformed {
		return ErrMalformed
	}
	return nil
}

type field struct {
	number  int
	varint  uint64
	payload []byte // nil unless length-delimited
}

func (m Message) iterateFields(yield func(field) bool) {
	for data := m.data; len(data) > 0; {
		number, kind, n := protowire.ConsumeTag(data)
		f := field{number: int(number)}
		if n > 0 {
			switch data = data[n:]; kind {
			case protowire.VarintType:
				f.varint, n = protowire.ConsumeVarint(data)
			case protowire.BytesType:
				f.payload, n = protowire.ConsumeBytes(data)
			default:
				n = protowire.ConsumeFieldValue(number, kind, data)
			}
		}
		if n < 0 {
			*m.malformed = true
			return
		}
		if data = data[n:]; !yield(f) {
			return
		}
	}
}

func (m Message) findLastField(number int) (found field) {
	for f := range m.iterateFields {
		if f.number == number {
			found = f
		}
	}
	return found
}

// Has reports whether a field is present.
func (m Message) Has(number int) bool { return m.findLastField(number).number != 0 }

// Uint returns an integer field.
func (m Message) Uint(number int) uint64 { return m.findLastField(number).varint }

// Count returns an integer field that must fit in 32 bits, so that sums and products of a few cannot overflow.
func (m Message) Count(number int) int {
	n := m.Uint(number)
	if n > math.MaxUint32 {
		*m.malformed = true
		return 0
	}
	return int(n)
}

// Bytes returns a bytes field, without copying it.
func (m Message) Bytes(number int) []byte { return m.findLastField(number).payload }

// Text returns a string field.
func (m Message) Text(number int) string { return string(m.Bytes(number)) }

// Child returns a message field.
func (m Message) Child(number int) Message { return Message{m.Bytes(number), m.malformed} }

// Oneof returns the field number and content of a message that consists of one oneof, or 0 if it is empty.
func (m Message) Oneof() (int, Message) {
	for f := range m.iterateFields {
		return f.number, Message{f.payload, m.malformed}
	}
	return 0, m
}

// Children iterates over a repeated message field.
func (m Message) Children(number int) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for f := range m.iterateFields {
			if f.number == number && !yield(Message{f.payload, m.malformed}) {
				return
			}
		}
	}
}

// Uints returns a repeated integer field, packed or not.
func (m Message) Uints(number int) (values []uint64) {
	for f := range m.iterateFields {
		if f.number != number {
			continue
		}
		if f.payload == nil {
			values = append(values, f.varint)
		}
		for data := f.payload; len(data) > 0; {
			value, n := protowire.ConsumeVarint(data)
			if n < 0 {
				*m.malformed = true
				return nil
			}
			values, data = append(values, value), data[n:]
		}
	}
	return values
}
