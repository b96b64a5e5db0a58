package arrowresult

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Converter gives computed numbers, timestamps and durations native Arrow types, where the lossless schema has text in extension types.
// It is safe for concurrent use.
type Converter struct {
	schema  *arrow.Schema
	columns []*conversion // nil for a column that is unchanged
}

// conversion converts one array, which is a list, a struct, or an extension type over text.
type conversion struct {
	target        arrow.DataType
	children      []*conversion
	isApproximate bool
}

// ConverterFactory creates the Converter for each run of a query. It is safe for concurrent use.
type ConverterFactory struct {
	snapshot *graph.Snapshot
	query    *ir.Query
	schema   *arrow.Schema
	// cached is set once the converter, which may be nil, is known not to depend on parameter values.
	cached atomic.Pointer[*Converter]
}

// NewConverterFactory returns the factory for a query whose lossless schema is the result of Schema.
func NewConverterFactory(snapshot *graph.Snapshot, query *ir.Query, schema *arrow.Schema) *ConverterFactory {
	factory := &ConverterFactory{snapshot: snapshot, query: query, schema: schema}
	if !slices.ContainsFunc(schema.Fields(), containsTextExtension) {
		factory.cached.Store(new(*Converter))
	}
	return factory
}

func containsTextExtension(field arrow.Field) bool {
	if nested, ok := field.Type.(arrow.NestedType); ok && field.Type.ID() != arrow.EXTENSION {
		return slices.ContainsFunc(nested.Fields(), containsTextExtension)
	}
	return isTextExtension(field.Type)
}

func isTextExtension(t arrow.DataType) bool {
	extension, ok := t.(arrow.ExtensionType)
	return ok && extension.StorageType().ID() == arrow.STRING
}

// NewConverter returns the converter for a run with params, or nil if no column needs conversion.
func (f *ConverterFactory) NewConverter(params map[string]value.Value) *Converter {
	if cached := f.cached.Load(); cached != nil {
		return *cached
	}
	inference := domainInference{
		snapshot: f.snapshot, query: f.query, params: params, variables: map[ir.Var]domain{}, paramDomains: map[int]domain{},
	}
	inference.inferBody(f.query.Body)
	var converter *Converter
	fields, columns := planFields(f.schema.Fields(), func(i int) domain { return inference.getVariable(f.query.Body.Out[i]) })
	if columns != nil {
		converter = &Converter{schema: arrow.NewSchema(fields, nil), columns: columns}
	}
	if len(inference.paramDomains) == 0 {
		f.cached.Store(&converter)
	}
	return converter
}

// planFields returns the converted fields and the conversion of each, or no conversions if all are unchanged.
func planFields(fields []arrow.Field, getDomain func(fieldIndex int) domain) (converted []arrow.Field, conversions []*conversion) {
	converted = slices.Clone(fields)
	for i, field := range fields {
		if c := planConversion(field.Type, getDomain(i)); c != nil {
			if conversions == nil {
				conversions = make([]*conversion, len(fields))
			}
			converted[i].Type, conversions[i] = c.target, c
		}
	}
	return converted, conversions
}

// planConversion returns the conversion of an array of type source whose values are in d, or nil if it is unchanged.
func planConversion(source arrow.DataType, d domain) *conversion {
	switch source := source.(type) {
	case *arrow.ListType:
		if items := planConversion(source.Elem(), d.getItems()); items != nil {
			return &conversion{target: arrow.ListOf(items.target), children: []*conversion{items}}
		}
	case *arrow.StructType:
		fields, children := planFields(source.Fields(), func(i int) domain { return d.getField(source.Field(i).Name) })
		if children != nil {
			return &conversion{target: arrow.StructOf(fields...), children: children}
		}
	}
	if target := d.chooseNativeType(); target != nil && isTextExtension(source) {
		return &conversion{target: target, isApproximate: d.isApproximate}
	}
	return nil
}

// Schema returns the schema of the converted batches.
func (c *Converter) Schema() *arrow.Schema { return c.schema }

// Convert returns a new batch with buffers from allocator. batch is from a Writer that has c as its converter.
// It fails with errs.Limit if a value does not fit its native type.
func (c *Converter) Convert(batch arrow.RecordBatch, allocator memory.Allocator) (arrow.RecordBatch, error) {
	deferred := batch.(*deferredBatch)
	converted, err := deferred.materialize(c.schema, func(leaf deferredLeaf) (arrow.ArrayData, error) { return leaf.writeNative(allocator) })
	if err != nil {
		return nil, err
	}
	deferred.Retain()
	return convertedBatch{converted, deferred}, nil
}

// convertedBatch is a result of Convert. It keeps its input, from which Go rows are read.
type convertedBatch struct {
	arrow.RecordBatch
	deferred *deferredBatch
}

func (b convertedBatch) Retain() {
	b.RecordBatch.Retain()
	b.deferred.Retain()
}

func (b convertedBatch) Release() {
	b.RecordBatch.Release()
	b.deferred.Release()
}

// ToLossless returns a new reference to batch in the lossless schema, whether or not it is converted.
func ToLossless(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	if converted, ok := batch.(convertedBatch); ok {
		batch = converted.deferred
	}
	if deferred, ok := batch.(*deferredBatch); ok {
		return deferred.materialize(deferred.Schema(), deferredLeaf.writeText)
	}
	batch.Retain()
	return batch, nil
}

func suggestConversion(v value.Value) string {
	if v.Kind().IsNumber() {
		return "toFloat() or toString()"
	}
	return "toString()"
}

// encodeValue writes v to dst in the layout of c.target, and reports whether that type can represent it.
func (c *conversion) encodeValue(dst []byte, v value.Value) (ok bool) {
	var word int64
	switch target := c.target.(type) {
	case *arrow.Int64Type:
		word, ok = v.Int(), v.Kind() == value.Int
	case *arrow.Float64Type:
		word, ok = int64(math.Float64bits(v.Number())), v.Kind().IsNumber() && !isInexactInteger(v)
	case *arrow.TimestampType:
		word, ok = c.countTicks(v, target.Unit)
	case *arrow.DurationType:
		if v.Kind() != value.Duration {
			return v.Number() == 0 // the sum of no durations
		}
		word, ok = c.countTicks(v, target.Unit)
	case arrow.DecimalType:
		digits, isExact := rescaleDecimal(v, target.GetScale())
		if ok = isExact && len(new(big.Int).Abs(digits).String()) <= int(target.GetPrecision()); ok {
			putTwosComplement(dst, digits)
		}
		return ok
	}
	binary.NativeEndian.PutUint64(dst, uint64(word))
	return ok
}

// isInexactInteger reports whether v is an integer that float64 would round. A decimal of scale 0 counts as an integer.
func isInexactInteger(v value.Value) bool {
	if v.Kind() == value.Float || math.Abs(v.Number()) < 1<<53 {
		return false
	}
	integer, isInteger := rescaleDecimal(v, 0)
	_, accuracy := integer.Float64()
	return isInteger && accuracy != big.Exact
}

// countTicks returns a timestamp or a duration as a count of unit, and whether that is exact and fits int64.
func (c *conversion) countTicks(v value.Value, unit arrow.TimeUnit) (ticks int64, ok bool) {
	nanosPerTick := int64(unit.Multiplier())
	ticksPerSecond := 1e9 / nanosPerTick
	seconds, nanos := splitSeconds(v)
	return seconds*ticksPerSecond + nanos/nanosPerTick,
		max(seconds, -seconds) < math.MaxInt64/ticksPerSecond && (c.isApproximate || nanos%nanosPerTick == 0)
}
