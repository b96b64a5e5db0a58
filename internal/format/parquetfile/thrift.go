package parquetfile

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/quivergraph/quiver/internal/format/segment"
)

const maxThriftDepth = 32

var errThrift = errors.New("its metadata is malformed")

// unmarshalThrift decodes one struct from the start of data into target, and returns its length. target may alias data.
func unmarshalThrift(data []byte, target any) (_ int, err error) {
	r := &checkedReader{protocolReader: new(thrift.CompactProtocol).NewReaderFromBytes(data), size: len(data)}
	r.openStructs = append(r.inlineStack[:0], 1)
	defer segment.RecoverMalformed("its metadata", &err)
	err = thrift.NewDecoder(r).Decode(target)
	return r.BytesRead(), err
}

type protocolReader = thrift.Reader

// checkedReader rejects list lengths and nesting depths for which the decoder would exhaust the heap or the stack.
type checkedReader struct {
	protocolReader
	size        int
	openStructs []int32 // the number of unfinished structs at each depth
	inlineStack [8]int32
}

func (r *checkedReader) pushStructs(structs int32) error {
	if r.openStructs = append(r.openStructs, structs); len(r.openStructs) > maxThriftDepth {
		return errThrift
	}
	return nil
}

func (r *checkedReader) ReadField() (thrift.Field, error) {
	field, err := r.protocolReader.ReadField()
	switch last := len(r.openStructs) - 1; {
	case err != nil:
	case field.Type == thrift.STRUCT:
		err = r.pushStructs(1)
	case field.Type == thrift.SET || field.Type == thrift.MAP: // Parquet has none
		err = errThrift
	case field.Type == thrift.STOP && last >= 0:
		if r.openStructs[last]--; r.openStructs[last] == 0 {
			r.openStructs = r.openStructs[:last]
		}
	}
	return field, err
}

func (r *checkedReader) ReadList() (thrift.List, error) {
	list, err := r.protocolReader.ReadList()
	switch {
	case err != nil || list.Size == 0:
	case int(list.Size) > r.size-r.BytesRead() || list.Type == thrift.LIST || list.Type == thrift.SET || list.Type == thrift.MAP:
		err = errThrift
	case list.Type == thrift.STRUCT:
		err = r.pushStructs(list.Size)
	}
	return list, err
}
