package delta

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/format/segment"
)

// deletionVector is the descriptor of a data file's deleted rows.
type deletionVector struct {
	StorageType, PathOrInlineDv      string
	Offset, SizeInBytes, Cardinality int64
}

func (d *deletionVector) getID() string {
	if d == nil {
		return ""
	}
	return fmt.Sprint(d.StorageType, d.PathOrInlineDv, "@", d.Offset)
}

func (d *deletionVector) toPositionDeletes(l *lakehouse.Location) lakehouse.PositionDeletes {
	return lakehouse.PositionDeletes{ID: d.getID(), Read: func(ctx context.Context) (*roaring.Bitmap, error) {
		positions, err := d.readPositions(ctx, l)
		if err == nil && int64(positions.GetCardinality()) != d.Cardinality {
			err = fmt.Errorf("a deletion vector has %d rows, but the log lists %d", positions.GetCardinality(), d.Cardinality)
		}
		return positions, err
	}}
}

func (d *deletionVector) readPositions(ctx context.Context, l *lakehouse.Location) (*roaring.Bitmap, error) {
	const uuidLength, versionByteCount = 20, 1
	name := decodePath(d.PathOrInlineDv)
	switch d.StorageType {
	case "p":
	case "i":
		data, err := decodeZ85(d.PathOrInlineDv)
		if err != nil {
			return nil, err
		}
		return lakehouse.DecodeDeletionVector(data)
	case "u":
		prefixLength := max(len(d.PathOrInlineDv)-uuidLength, 0)
		id, err := decodeZ85(d.PathOrInlineDv[prefixLength:])
		if err != nil || len(id) != len(uuid.Nil) {
			return nil, fmt.Errorf("the deletion vector name %q does not end in a UUID", d.PathOrInlineDv)
		}
		name = path.Join(d.PathOrInlineDv[:prefixLength], "deletion_vector_"+uuid.UUID(id).String()+".bin")
	default:
		return nil, segment.NewUnsupportedError("a deletion vector has the storage type %q", d.StorageType)
	}
	resolved, err := l.ResolvePath(name)
	if err != nil {
		return nil, err
	}
	return l.ReadDeletionVector(ctx, resolved, max(d.Offset, versionByteCount), d.SizeInBytes)
}

// decodeZ85 decodes ZeroMQ's base-85 encoding, in which five characters hold four bytes.
// Writers in Rust end with a shorter block, which starts with one # for each byte that it lacks.
func decodeZ85(text string) (data []byte, _ error) {
	const alphabet, blockLength = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#", 5
	for block := range slices.Chunk([]byte(text), blockLength) {
		digits := bytes.TrimLeft(block, "#")
		missingCount, word := len(block)-len(digits), uint64(0)
		for _, digit := range digits {
			word = 85*word + uint64(strings.IndexByte(alphabet, digit))
		}
		if len(block) < blockLength || missingCount > 3 || len(bytes.Trim(digits, alphabet)) > 0 || word>>(32-8*missingCount) != 0 {
			return nil, fmt.Errorf("a deletion vector has %q, which is not in Z85", block)
		}
		data = append(data, binary.BigEndian.AppendUint32(nil, uint32(word))[missingCount:]...)
	}
	return data, nil
}
