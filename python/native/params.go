//go:build cgo

package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/quivergraph/quiver"
)

// decodeQuery reads what _params.py wrote: a query's text and its parameters.
// A value is a one-byte tag and its content. Numbers and lengths are 8 bytes, in native byte order.
func decodeQuery(encoded string) (string, quiver.Params, error) {
	d := decoder{rest: encoded}
	text := strings.Clone(d.readString()) // a cached plan keeps it, and must not keep the parameters
	params, _ := d.readValue().(map[string]any)
	return text, params, d.err
}

type decoder struct {
	rest string
	err  error
}

func (d *decoder) readBytes(n int) string {
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) readInt64() int64   { return int64(binary.NativeEndian.Uint64([]byte(d.readBytes(8)))) }
func (d *decoder) readInt() int       { return int(d.readInt64()) }
func (d *decoder) readString() string { return d.readBytes(d.readInt()) }

func (d *decoder) readValue() any {
	switch tag := d.readBytes(1)[0]; tag {
	case 'N':
		return nil
	case 'T', 'F':
		return tag == 'T'
	case 'i':
		return d.readInt64()
	case 'f':
		return math.Float64frombits(uint64(d.readInt64()))
	case 's':
		return d.readString()
	case 'b':
		return []byte(d.readString())
	case 'n':
		unscaled, _ := new(big.Int).SetString(d.readString(), 16)
		return quiver.Decimal{Unscaled: unscaled, Scale: int32(min(max(d.readInt64(), math.MinInt32), math.MaxInt32))}
	case 'l':
		items := make([]any, d.readInt())
		for i := range items {
			items[i] = d.readValue()
		}
		return items
	case 'm':
		n := d.readInt()
		entries := make(map[string]any, n)
		for range n {
			key := strings.Clone(d.readString()) // a cached plan may retain it
			entries[key] = d.readValue()
		}
		return entries
	case 'I':
		return castToSlice[int64](d.readString())
	case 'D':
		return castToSlice[float64](d.readString())
	case 'V':
		return castToSlice[float32](d.readString())
	case 'S':
		return strings.Split(d.readString(), "\x00")
	case 'R':
		return d.readRows()
	case 'd':
		return d.readDate()
	case 't':
		return d.readLocalTime()
	case 'o':
		return quiver.Time{Local: d.readLocalTime(), OffsetSeconds: d.readInt()}
	case 'w':
		return quiver.LocalDateTime{Date: d.readDate(), Time: d.readLocalTime()}
	case 'z':
		return d.readDateTime()
	case 'p':
		return quiver.Duration{Months: d.readInt64(), Days: d.readInt64(), Seconds: d.readInt64(), Nanoseconds: d.readInt64()}
	default:
		panic(fmt.Sprintf("a parameter has the unknown tag %q", tag))
	}
}

// castToSlice reinterprets data without copying, since the engine copies each parameter.
func castToSlice[T int64 | float64 | float32](data string) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.StringData(data))), len(data)/int(unsafe.Sizeof(T(0))))
}

// readRows reads a list of maps that was written as a map of lists.
func (d *decoder) readRows() []any {
	rows := make([]any, d.readInt())
	columns := d.readValue().(map[string]any)
	for i := range rows {
		rows[i] = make(map[string]any, len(columns))
	}
	for key, column := range columns {
		for i, item := range reflect.ValueOf(column).Seq2() {
			rows[i.Int()].(map[string]any)[key] = item.Interface()
		}
	}
	return rows
}

func (d *decoder) readDate() quiver.Date {
	return quiver.Date{Year: d.readInt(), Month: time.Month(d.readInt()), Day: d.readInt()}
}

func (d *decoder) readLocalTime() quiver.LocalTime {
	return quiver.LocalTime{Hour: d.readInt(), Minute: d.readInt(), Second: d.readInt(), Nanosecond: d.readInt()}
}

// zones holds the zones that have been loaded, since loading one reads a file.
var zones sync.Map

// readDateTime reads a wall clock, its offset from UTC, and its zone's name if it has one.
func (d *decoder) readDateTime() time.Time {
	t := quiver.LocalDateTime{Date: d.readDate(), Time: d.readLocalTime()}.In(time.FixedZone("", d.readInt()))
	name := d.readString()
	if name == "" {
		return t
	}
	zone, loaded := zones.Load(name)
	if !loaded {
		var err error
		name = strings.Clone(name)
		if zone, err = time.LoadLocation(name); err != nil {
			d.err = &quiver.Error{Kind: quiver.ErrParameter, Message: fmt.Sprintf("a parameter has the unknown time zone %q", name)}
			return t
		}
		zones.Store(name, zone)
	}
	return t.In(zone.(*time.Location))
}
