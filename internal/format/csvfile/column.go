package csvfile

import (
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Inferred types that are not in typeNames.
const (
	decimalType = "decimal"
	// numberType is for numbers that no Arrow type holds together. Each is an integer, a decimal or a float, as it is written.
	numberType = "number"
)

const (
	maxInt64Digits         = 19
	maxDecimal128Precision = 38
	maxDecimal256Precision = 76
)

// column is one column of the table, over all its files.
type column struct {
	firstYear int // Options.FirstYear, or its default
	columnHeader
	columnProfile
	fieldIndexes map[*inputFile]int // the column's field index in each file that has it
	blocks       []*block           // the blocks of those files

	typeName         string // one of typeNames, decimalType or numberType; "" if there are no values
	isList           bool
	listDelimiter    string
	decimalSeparator byte
	order            formatSet

	warning string
}

// mergeColumns matches the columns of all partitions by name, and merges the profiles of their blocks.
func (r *reader) mergeColumns(partitions []*partition) ([]*column, error) {
	var columns []*column
	byName := map[string]*column{}
	for _, p := range partitions {
		for _, in := range p.inputs {
			for fieldIndex, h := range in.columnHeaders {
				if h.name == "" || h.ignored {
					continue
				}
				c := byName[h.name]
				if c == nil {
					c = &column{columnHeader: h, candidates: anyFormat, fieldIndexes: map[*inputFile]int{}}
					byName[h.name], columns = c, append(columns, c)
				}
				if in == p.inputs[0] {
					p.columns = append(p.columns, c)
				} else if err := c.checkPresent(p.inputs[0], in); err != nil {
					return nil, err
				}
				c.fieldIndexes[in], c.blocks = fieldIndex, append(c.blocks, in.blocks...)
				for _, b := range in.blocks {
					c.merge(&b.profiles[fieldIndex])
				}
			}
			for _, c := range p.columns {
				if err := c.checkPresent(in, p.inputs[0]); err != nil {
					return nil, err
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.opts.Types)) {
		if byName[name] == nil {
			return nil, errs.New(errs.Config, "%s has no column %s, which is named in csv: types",
				partitions[0].inputs[0].name, quoteValue(name))
		}
	}
	return columns, nil
}

// checkPresent returns an error unless in has the column, as sibling in the same partition does.
func (c *column) checkPresent(in, sibling *inputFile) error {
	if _, ok := c.fieldIndexes[in]; !ok {
		return errs.New(errs.Data, "%s has a column %s that is missing from %s", sibling.name, quoteValue(c.name), in.name)
	}
	return nil
}

func (c *column) getDecimalPrecision() int {
	return max(c.maxIntegerDigits, maxInt64Digits) + c.maxScale
}

// getItemType returns the Arrow type of the column's values, or of their items if the column is a list.
func (c *column) getItemType() arrow.DataType {
	unit := arrow.Microsecond
	if c.hasAny(hasNanos) {
		unit = arrow.Nanosecond
	}
	switch c.typeName {
	case "":
		return arrow.Null
	case "int":
		return arrow.PrimitiveTypes.Int64
	case "float":
		return arrow.PrimitiveTypes.Float64
	case decimalType:
		if c.getDecimalPrecision() <= maxDecimal128Precision {
			return &arrow.Decimal128Type{Precision: maxDecimal128Precision, Scale: int32(c.maxScale)}
		}
		return &arrow.Decimal256Type{Precision: maxDecimal256Precision, Scale: int32(c.maxScale)}
	case numberType:
		return arrowext.Type
	case "boolean":
		return arrow.FixedWidthTypes.Boolean
	case "date":
		return arrow.FixedWidthTypes.Date32
	case "localtime":
		return arrow.FixedWidthTypes.Time64ns
	case "localdatetime":
		return &arrow.TimestampType{Unit: unit}
	case "datetime":
		// An Arrow timestamp has one zone. A column with no candidate format has zone names, which the profile does not track.
		if c.candidates == 0 || c.hasAny(hasMixedUTCOffsets) {
			return arrowext.NewExtensionType(value.DateTime, arrow.BinaryTypes.String)
		}
		zone := "UTC"
		if c.utcOffset != 0 {
			zone = time.Time{}.In(value.FixedZone(c.utcOffset)).Format("-07:00")
		}
		return &arrow.TimestampType{Unit: unit, TimeZone: zone}
	}
	return arrow.BinaryTypes.String
}

func (c *column) toArrowField() arrow.Field {
	field := arrow.Field{Name: c.name, Type: c.getItemType(), Nullable: true}
	if c.isList {
		field.Type = arrow.ListOf(field.Type)
	}
	metadata := map[string]string{RoleKey: c.role, IDSpaceKey: c.idSpace, WarningKey: c.warning}
	if maps.DeleteFunc(metadata, func(_, text string) bool { return text == "" }); len(metadata) > 0 {
		field.Metadata = arrow.MetadataFrom(metadata)
	}
	return field
}
