package bolt

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/query/arrowresult"
	"github.com/quivergraph/quiver/internal/server/packstream"
	"github.com/quivergraph/quiver/internal/server/service"
)

// cellEncoder appends one row of a column.
type cellEncoder func(dst []byte, row int) []byte

// resultStream is a query's result, and the client's position in it.
type resultStream struct {
	cursor        *service.Cursor
	startTime     time.Time
	encoders      []cellEncoder // for the current batch
	row, rowCount int
}

// hasRow reports whether there is another row, and moves to the next batch if necessary.
func (s *resultStream) hasRow() (bool, error) {
	for s.row == s.rowCount {
		batch, err := s.cursor.NextBatch()
		if batch == nil {
			return false, err
		}
		s.row, s.rowCount, s.encoders = 0, int(batch.NumRows()), s.encoders[:0]
		values := valueEncoder{arrowresult.GetIntegerIDs(batch)}
		for _, column := range batch.Columns() {
			encoder, err := values.newCellEncoder(column)
			if err != nil {
				return false, err
			}
			s.encoders = append(s.encoders, encoder)
		}
	}
	return true, nil
}

// advance passes count rows, or all if count is negative. It sends them unless isDiscarding, and reports whether more remain.
func (s *resultStream) advance(out *outbox, count int64, isDiscarding bool) (hasMore bool, err error) {
	for ; out.err == nil; count-- {
		if hasMore, err = s.hasRow(); !hasMore || count == 0 {
			return hasMore, err
		}
		if !isDiscarding {
			out.beginMessage()
			record := packstream.AppendListHeader(packstream.AppendStructureHeader(out.buffer, tagRecord, 1), len(s.encoders))
			for _, encode := range s.encoders {
				record = encode(record, s.row)
			}
			out.buffer = record
			out.endMessage()
		}
		s.row++
	}
	return false, service.NewError(service.CodeTerminated, "the client stopped reading")
}

// newCellEncoder reads the most common types straight from the Arrow buffers, and boxes the others.
func (e valueEncoder) newCellEncoder(column arrow.Array) (cellEncoder, error) {
	var encode cellEncoder
	switch typed := column.(type) {
	case *array.Int64:
		encode = func(dst []byte, row int) []byte { return packstream.AppendInt(dst, typed.Value(row)) }
	case *array.Float64:
		encode = func(dst []byte, row int) []byte { return packstream.AppendFloat(dst, typed.Value(row)) }
	case array.StringLike:
		encode = func(dst []byte, row int) []byte { return packstream.AppendString(dst, typed.Value(row)) }
	default:
		cells, err := quiver.Values(column)
		return func(dst []byte, row int) []byte { return e.appendValue(dst, cells[row]) }, err
	}
	if column.NullN() == 0 {
		return encode, nil
	}
	return func(dst []byte, row int) []byte {
		if column.IsNull(row) {
			return packstream.AppendNull(dst)
		}
		return encode(dst, row)
	}, nil
}

// appendSummary appends the metadata that follows the last row.
func (s *resultStream) appendSummary(summary []entry) []entry {
	summary = append(summary, entry{"type", "r"}, entry{"db", service.DatabaseName}, entry{"t_last", time.Since(s.startTime).Milliseconds()})
	if notices := s.cursor.Notices; len(notices) > 0 {
		summary = append(summary, entry{"notifications", service.FormatNotifications(notices)})
	}
	if plan := s.cursor.Plan; plan != nil && plan.IsProfile {
		summary = append(summary, entry{"profile", plan.FormatTree("args", "rows")})
	} else if plan != nil {
		summary = append(summary, entry{"plan", plan.FormatTree("args", "rows")})
	}
	return summary
}
