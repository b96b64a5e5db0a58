package parquetfile

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// An INT96 timestamp has nanosecond precision in any year. No 64-bit Arrow timestamp has both: nanoseconds span only
// the years 1677 to 2262. Each column therefore gets the first of these that represents all its values exactly:
// microseconds, nanoseconds, or ISO 8601 text.

const (
	int96Width           = 12
	int96ScanMemoryLimit = 256 << 20
)

var int96StringType = arrowext.NewExtensionType(value.LocalDateTime, arrow.BinaryTypes.String)

func decodeInt96(src []byte) (days, nanoOfDay int64) {
	return int64(int32(binary.LittleEndian.Uint32(src[8:]))) - epochJulianDay, int64(binary.LittleEndian.Uint64(src))
}

// chooseInt96Types returns, by leaf index, the types of the INT96 leaves that microseconds cannot represent.
// No metadata records that, so it scans each such column unless the writer is known to have used another unit.
func (f *file) chooseInt96Types(ctx context.Context, properties map[string]string) (map[int]arrow.DataType, error) {
	if properties[sparkVersionKey] != "" || len(f.rowGroups) == 0 { // Spark's timestamps have microsecond precision
		return nil, nil
	}
	types := map[int]arrow.DataType{}
	for i := range f.rowGroups[0].chunks {
		leaf := f.rowGroups[0].chunks[i].leaf
		if leaf.physical != format.Int96 || leaf.arrayType.ID() != arrow.TIMESTAMP || leaf.hasTimestampHint {
			continue
		}
		var summary int96Summary
		for _, g := range f.rowGroups {
			// Reading the column reports a malformed or oversized page again, and the other columns remain usable.
			err := summary.scanChunk(ctx, g.chunks[i:i+1])
			if _, hasKind := errors.AsType[*errs.Error](err); hasKind && !errors.Is(err, errs.Memory) {
				return nil, err
			}
		}
		if summary.hasNanoseconds && summary.exceedsNanosecondRange {
			types[i] = int96StringType
		} else if summary.hasNanoseconds {
			types[i] = &arrow.TimestampType{Unit: arrow.Nanosecond}
		}
	}
	return types, nil
}

type int96Summary struct{ hasNanoseconds, exceedsNanosecondRange bool }

// scanChunk adds the values of the only element of chunks to s.
func (s *int96Summary) scanChunk(ctx context.Context, chunks []columnChunk) error {
	cursor := segment.Cursor{Memory: budget.New(int96ScanMemoryLimit).Open()}
	defer cursor.Close()
	r := attachReaders(ctx, &cursor, chunks)[0]
	for i := 0; ; i++ {
		h, err := r.getPageHeader(i)
		switch {
		case h == nil:
			return err
		case h.kind == format.DictionaryPage:
			if err := r.readDictionary(); err != nil {
				return err
			}
			s.addValues(r.dictionary.values)
		case h.isDataPage() && !h.isDictionaryEncoded():
			if err := r.decodePage(h); err != nil {
				return err
			}
			s.addValues(r.page.values[:int96Width*r.page.countValuesBefore(h.levelCount, r.chunk.leaf.definition)])
		}
	}
}

func (s *int96Summary) addValues(values []byte) {
	const maxDays = math.MaxInt64 / value.NanosPerDay
	for src := range slices.Chunk(values, int96Width) {
		days, nanoOfDay := decodeInt96(src)
		s.hasNanoseconds = s.hasNanoseconds || nanoOfDay%1000 != 0
		s.exceedsNanosecondRange = s.exceedsNanosecondRange || days < -maxDays || days >= maxDays
	}
}

// newInt96Converter converts to timestamps in unit. calendar may be nil.
func newInt96Converter(unit arrow.TimeUnit, calendar *hybridCalendar) converter {
	nanosPerTick, ticksPerSecond := int64(unit.Multiplier()), int64(time.Second/unit.Multiplier())
	return func(dst, src []byte) error {
		days, nanoOfDay := decodeInt96(src)
		if nanoOfDay%nanosPerTick != 0 {
			return segment.NewUnsupportedError("an INT96 timestamp is more precise than the column's unit, %s", unit)
		}
		ticks, err := calendar.rebaseTicks(days*secondsPerDay*ticksPerSecond+nanoOfDay/nanosPerTick, ticksPerSecond)
		binary.LittleEndian.PutUint64(dst, uint64(ticks))
		return err
	}
}

// formatInt96s returns the offsets and bytes of values as ISO 8601 strings.
func formatInt96s(values []byte) (offsets []int64, text []byte) {
	offsets = make([]int64, 1, len(values)/int96Width+1)
	for src := range slices.Chunk(values, int96Width) {
		days, nanoOfDay := decodeInt96(src)
		text = append(text, value.OfLocalDateTime(time.Unix(days*secondsPerDay, nanoOfDay).UTC()).Text()...)
		offsets = append(offsets, int64(len(text)))
	}
	return offsets, text
}
