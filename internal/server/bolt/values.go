package bolt

import (
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/server/packstream"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Structure tags of values.
const (
	tagNode                = 'N'
	tagRelationship        = 'R'
	tagUnboundRelationship = 'r'
	tagPath                = 'P'
	tagDate                = 'D'
	tagTime                = 'T'
	tagLocalTime           = 't'
	tagOffsetDateTime      = 'I'
	tagZonedDateTime       = 'i'
	tagLocalDateTime       = 'd'
	tagDuration            = 'E'
	tagPoint2D             = 'X'
	tagPoint3D             = 'Y'
)

// valueEncoder encodes the values of one batch. The zero value suffices for values that contain no elements.
type valueEncoder struct {
	integerIDs map[string]int64 // by element ID
}

// appendValue appends one of the types that quiver.Values lists, or a list of strings.
func (e valueEncoder) appendValue(dst []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return packstream.AppendNull(dst)
	case bool:
		return packstream.AppendBool(dst, v)
	case int64:
		return packstream.AppendInt(dst, v)
	case float64:
		return packstream.AppendFloat(dst, v)
	case string:
		return packstream.AppendString(dst, v)
	case []byte:
		return packstream.AppendBytes(dst, v)
	case []any:
		return e.appendList(dst, v)
	case []string:
		return e.appendList(dst, v)
	case map[string]any:
		dst = packstream.AppendMapHeader(dst, len(v))
		for key, item := range v {
			dst = e.appendValue(packstream.AppendString(dst, key), item)
		}
		return dst
	case quiver.Decimal:
		return e.appendValue(dst, convertDecimal(v))
	case quiver.Node:
		return e.appendStructure(dst, tagNode, e.getIntegerID(v.ElementID), v.Labels, v.Properties, v.ElementID)
	case quiver.Relationship:
		return e.appendStructure(dst, tagRelationship, e.getIntegerID(v.ElementID), e.getIntegerID(v.Start), e.getIntegerID(v.End),
			v.Type, v.Properties, v.ElementID, v.Start, v.End)
	case quiver.Path:
		return e.appendPath(dst, v)
	case quiver.Date:
		return e.appendStructure(dst, tagDate, v.In(time.UTC).Unix()/value.SecondsPerDay)
	case quiver.LocalTime:
		return e.appendStructure(dst, tagLocalTime, v.NanosecondOfDay())
	case quiver.Time:
		return e.appendStructure(dst, tagTime, v.Local.NanosecondOfDay(), int64(v.OffsetSeconds))
	case quiver.LocalDateTime:
		return e.appendStructure(dst, tagLocalDateTime, v.In(time.UTC).Unix(), int64(v.Time.Nanosecond))
	case time.Time:
		if zoneName := value.OfDateTime(v).ZoneName(); zoneName != "" {
			return e.appendStructure(dst, tagZonedDateTime, v.Unix(), int64(v.Nanosecond()), zoneName)
		}
		_, offset := v.Zone()
		return e.appendStructure(dst, tagOffsetDateTime, v.Unix(), int64(v.Nanosecond()), int64(offset))
	case quiver.Point:
		if value.PointData(v).Is3D() {
			return e.appendStructure(dst, tagPoint3D, v.SRID, v.X, v.Y, v.Z)
		}
		return e.appendStructure(dst, tagPoint2D, v.SRID, v.X, v.Y)
	case quiver.Duration:
		return e.appendStructure(dst, tagDuration, v.Months, v.Days, v.Seconds, v.Nanoseconds)
	}
	panic(fmt.Sprintf("bolt: %T has no encoding", v))
}

func (e valueEncoder) appendList[T any](dst []byte, items []T) []byte {
	dst = packstream.AppendListHeader(dst, len(items))
	for _, item := range items {
		dst = e.appendValue(dst, item)
	}
	return dst
}

func (e valueEncoder) appendStructure(dst []byte, tag byte, fields ...any) []byte {
	dst = packstream.AppendStructureHeader(dst, tag, len(fields))
	for _, field := range fields {
		dst = e.appendValue(dst, field)
	}
	return dst
}

// appendPath writes the nodes, the relationships, and then for each hop the relationship's index from 1 (negative if it is
// traversed backward) and the next node's index.
func (e valueEncoder) appendPath(dst []byte, path quiver.Path) []byte {
	dst = e.appendList(packstream.AppendStructureHeader(dst, tagPath, 3), path.Nodes)
	dst = packstream.AppendListHeader(dst, len(path.Relationships))
	indexes := make([]int64, 0, 2*len(path.Relationships))
	for i, r := range path.Relationships {
		dst = e.appendStructure(dst, tagUnboundRelationship, e.getIntegerID(r.ElementID), r.Type, r.Properties, r.ElementID)
		index := int64(i + 1)
		if r.Start == path.Nodes[i].ElementID {
			indexes = append(indexes, index, index)
		} else {
			indexes = append(indexes, -index, index)
		}
	}
	return e.appendList(dst, indexes)
}

// getIntegerID returns the deprecated integer ID of an element, which id() returns. It is -1 if the element is not in the graph.
func (e valueEncoder) getIntegerID(elementID string) int64 {
	if id, isKnown := e.integerIDs[elementID]; isKnown {
		return id
	}
	return -1
}

// convertDecimal returns an integer or a float with the same digits as d if there is one, and otherwise the digits as a string.
// Bolt has no decimal type.
func convertDecimal(d quiver.Decimal) any {
	if d.Scale == 0 && d.Unscaled.IsInt64() {
		return d.Unscaled.Int64()
	}
	exact, _ := new(big.Rat).SetString(d.String())
	rounded, isFinite := new(big.Rat).SetString(strconv.FormatFloat(d.Float64(), 'g', -1, 64))
	if isFinite && d.Scale > 0 && exact.Cmp(rounded) == 0 {
		return d.Float64()
	}
	return d.String()
}
