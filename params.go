package quiver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Params are the values of a query's $parameters. A value is nil, a bool, an integer, a float, a string, a slice or array of bytes,
// a [json.Number], a [*big.Int], a [time.Time], a [time.Duration], a UUID, a [Decimal], a [Point] or one of this package's
// temporal types; or a slice, an array or a map with string keys of these; or a pointer to any of them.
// Those that the query names are copied before it starts, and the others are ignored.
type Params map[string]any

// maxParamDepth bounds the recursion on a cyclic value.
const maxParamDepth = 100

// bindParams converts the parameters called names. It ignores the others, which the query does not read.
func (c *call) bindParams(params Params, names []string) (map[string]value.Value, error) {
	if len(names) == 0 {
		return nil, nil
	}
	values := make(map[string]value.Value, len(names))
	for _, name := range names {
		param, isGiven := params[name]
		if !isGiven {
			continue
		}
		v, err := c.boxParam(param, 0)
		if err == nil {
			err = value.CheckNesting(v)
		}
		if err != nil {
			return nil, fmt.Errorf("parameter $%s: %w", name, err)
		}
		values[name] = v
	}
	return values, nil
}

func (c *call) boxParam(param any, depth int) (value.Value, error) {
	if depth > maxParamDepth {
		return value.Value{}, errs.New(errs.Limit, "it nests more than %d deep", maxParamDepth)
	}
	switch p := param.(type) {
	case nil:
		return value.Value{}, nil
	case int:
		return value.OfInt(int64(p)), nil
	case int64:
		return value.OfInt(p), nil
	case string:
		return value.OfString(p), nil
	case json.Number:
		v, err := arrowext.ParseNumber(string(p))
		if err != nil {
			return v, errs.New(errs.Parameter, "%w", err)
		}
		return v, nil
	case big.Int:
		return boxBigInteger(&p), nil
	case time.Time:
		return value.OfEpoch(p.Unix(), int64(p.Nanosecond()), p.Location())
	case time.Duration:
		return value.OfDuration(0, 0, int64(p/time.Second), int64(p%time.Second)), nil
	case Date, LocalTime, Time, LocalDateTime, Duration, Decimal:
		if !isInRange(p) {
			return value.Value{}, errs.New(errs.Parameter, "a field of %#v is out of range", p)
		}
		return p.(scalar).value(), nil
	case Point:
		v, err := value.OfPoint(value.PointData(p))
		if err != nil {
			return v, errs.New(errs.Parameter, "%s", err.Error())
		}
		return v, nil
	case Node, Relationship, Path:
		return value.Value{}, errs.New(errs.Parameter, "a %T cannot be a parameter; pass a key or an element ID", p)
	case []float32:
		return value.OfFloat32s(slices.Clone(p)), c.reserveMemory(len(p) * 4)
	case []int64:
		return c.boxList(len(p), func(i int) (value.Value, error) { return value.OfInt(p[i]), nil })
	case []float64:
		return c.boxList(len(p), func(i int) (value.Value, error) { return value.OfFloat(p[i]), nil })
	case []string:
		return c.boxList(len(p), func(i int) (value.Value, error) { return value.OfString(p[i]), nil })
	case map[string]any:
		return c.boxMap(p, depth)
	case []any:
		return c.boxList(len(p), func(i int) (value.Value, error) { return c.boxParam(p[i], depth+1) })
	}
	return c.boxReflected(reflect.ValueOf(param), depth)
}

func (c *call) boxReflected(p reflect.Value, depth int) (value.Value, error) {
	switch kind := p.Kind(); {
	case kind == reflect.Bool:
		return value.OfBool(p.Bool()), nil
	case kind == reflect.String:
		return value.OfString(p.String()), nil
	case p.CanInt():
		return value.OfInt(p.Int()), nil
	case p.CanFloat():
		return value.OfFloat(p.Float()), nil
	case p.CanUint() && p.Uint() <= math.MaxInt64:
		return value.OfInt(int64(p.Uint())), nil
	case p.CanUint():
		return boxBigInteger(new(big.Int).SetUint64(p.Uint())), nil
	case kind == reflect.Pointer && p.IsNil():
		return value.Value{}, nil
	case kind == reflect.Pointer:
		return c.boxParam(p.Elem().Interface(), depth+1)
	case kind == reflect.Slice && p.Type().Elem().Kind() == reflect.Uint8:
		return value.OfBytes(bytes.Clone(p.Bytes())), c.reserveMemory(p.Len())
	case kind == reflect.Array && p.Type().Elem().Kind() == reflect.Uint8:
		if uuid, ok := p.Interface().(fmt.Stringer); ok && p.Type().Name() == "UUID" {
			return value.OfString(uuid.String()), nil // a UUID column reads as text
		}
		addressable := reflect.New(p.Type()).Elem()
		addressable.Set(p)
		return value.OfBytes(addressable.Bytes()), c.reserveMemory(p.Len())
	case kind == reflect.Slice || kind == reflect.Array:
		return c.boxList(p.Len(), func(i int) (value.Value, error) { return c.boxParam(p.Index(i).Interface(), depth+1) })
	case kind == reflect.Map && p.Type().Key().Kind() == reflect.String:
		entries := make(map[string]any, p.Len())
		for key, item := range p.Seq2() {
			entries[key.String()] = item.Interface()
		}
		return c.boxMap(entries, depth)
	}
	return value.Value{}, errs.New(errs.Parameter, "Cypher has no type for a Go %s", p.Type())
}

func (c *call) boxList(n int, item func(i int) (value.Value, error)) (_ value.Value, err error) {
	if err := c.reserveMemory(n * int(value.SizeBytes)); err != nil {
		return value.Value{}, err
	}
	items := make([]value.Value, n)
	for i := range items {
		if items[i], err = item(i); err != nil {
			return value.Value{}, err
		}
	}
	return value.OfList(items), nil
}

func (c *call) boxMap(entries map[string]any, depth int) (_ value.Value, err error) {
	if err := c.reserveMemory(2 * len(entries) * int(value.SizeBytes)); err != nil {
		return value.Value{}, err
	}
	keys, values := slices.AppendSeq(make([]string, 0, len(entries)), maps.Keys(entries)), make([]value.Value, len(entries))
	slices.Sort(keys)
	for i, key := range keys {
		if values[i], err = c.boxParam(entries[key], depth+1); err != nil {
			return value.Value{}, err
		}
	}
	return value.OfMap(keys, values), nil
}

func (c *call) reserveMemory(bytes int) error {
	if err := errs.CheckCanceled(c.ctx); err != nil {
		return err
	}
	return c.memory.Grow(int64(bytes), "its value")
}

func boxBigInteger(n *big.Int) value.Value {
	if n.IsInt64() {
		return value.OfInt(n.Int64())
	}
	return Decimal{Unscaled: n}.value()
}

// isInRange reports whether the fields of s are valid; February 30, for example, is not.
func isInRange(s any) bool {
	const maxOffset, maxScale = 18 * 60 * 60, 1000
	switch s := s.(type) {
	case Date:
		return isInRange(LocalDateTime{Date: s})
	case LocalTime:
		return toLocalTime(s.NanosecondOfDay()) == s
	case Time:
		return isInRange(s.Local) && -maxOffset <= s.OffsetSeconds && s.OffsetSeconds <= maxOffset
	case LocalDateTime:
		return LocalDateTimeOf(s.In(time.UTC)) == s && -value.MaxYear <= s.Date.Year && s.Date.Year <= value.MaxYear
	case Decimal:
		return -maxScale <= s.Scale && s.Scale <= maxScale
	}
	return true
}
