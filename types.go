package quiver

import (
	"math/big"
	"time"

	"github.com/quivergraph/quiver/internal/types/value"
)

// Node is a node in a result.
type Node struct {
	// ElementID is what elementId() returns. It survives a refresh.
	ElementID string
	Labels    []string
	// Properties omits null properties.
	Properties map[string]any
}

// Relationship is a relationship in a result.
type Relationship struct {
	ElementID string
	Type      string
	// Start and End are the element IDs of its nodes.
	Start, End string
	// Properties omits null properties.
	Properties map[string]any
}

// Path is a path in a result. Relationships[i] joins Nodes[i] and Nodes[i+1], in either direction.
type Path struct {
	Nodes         []Node
	Relationships []Relationship
}

// Date is a day in the proleptic Gregorian calendar.
type Date struct {
	Year  int
	Month time.Month
	Day   int
}

// LocalTime is a time of day with no zone.
type LocalTime struct{ Hour, Minute, Second, Nanosecond int }

// Time is a time of day with an offset from UTC.
type Time struct {
	Local         LocalTime
	OffsetSeconds int
}

// LocalDateTime is a date and a time of day with no zone. One with a zone is a [time.Time].
type LocalDateTime struct {
	Date Date
	Time LocalTime
}

// Duration is an amount of time. Months and days vary in length, so they are separate fields.
type Duration struct{ Months, Days, Seconds, Nanoseconds int64 }

// Point is a location. SRID is 4326 or 4979 for WGS 84, where X, Y and Z are the longitude, the latitude and the height,
// and 7203 or 9157 for Cartesian coordinates. The second of each pair has three dimensions; in the first, Z is 0.
type Point struct {
	SRID    int64
	X, Y, Z float64
}

// Decimal is the exact number Unscaled × 10^-Scale.
type Decimal struct {
	Unscaled *big.Int
	Scale    int32
}

// scalar is one of this package's types that represents one Cypher value.
type scalar interface{ value() value.Value }

// In returns the start of the day in a zone.
func (d Date) In(zone *time.Location) time.Time { return LocalDateTime{Date: d}.In(zone) }

// In returns the instant at which a zone's clocks show t.
func (t LocalDateTime) In(zone *time.Location) time.Time {
	return time.Date(t.Date.Year, t.Date.Month, t.Date.Day, t.Time.Hour, t.Time.Minute, t.Time.Second, t.Time.Nanosecond, zone)
}

// Float64 returns the nearest float.
func (d Decimal) Float64() float64 { return d.value().Number() }

// LocalDateTimeOf returns the date and the time of day that the clocks of t's zone show at t.
func LocalDateTimeOf(t time.Time) (local LocalDateTime) {
	local.Date.Year, local.Date.Month, local.Date.Day = t.Date()
	local.Time.Hour, local.Time.Minute, local.Time.Second = t.Clock()
	local.Time.Nanosecond = t.Nanosecond()
	return local
}

func toLocalTime(nanoOfDay int64) LocalTime {
	return LocalDateTimeOf(time.Unix(0, nanoOfDay).UTC()).Time
}

// NanosecondOfDay returns the number of nanoseconds since midnight.
func (t LocalTime) NanosecondOfDay() int64 {
	return int64((t.Hour*60+t.Minute)*60+t.Second)*1e9 + int64(t.Nanosecond)
}

func (d Date) value() value.Value          { return value.OfDate(d.In(time.UTC).Unix() / value.SecondsPerDay) }
func (t LocalTime) value() value.Value     { return value.OfLocalTime(t.NanosecondOfDay()) }
func (t Time) value() value.Value          { return value.OfTime(t.Local.NanosecondOfDay(), t.OffsetSeconds) }
func (t LocalDateTime) value() value.Value { return value.OfLocalDateTime(t.In(time.UTC)) }
func (d Duration) value() value.Value {
	return value.OfDuration(d.Months, d.Days, d.Seconds, d.Nanoseconds)
}

func (d Decimal) value() value.Value {
	unscaled := new(big.Int)
	if d.Unscaled != nil {
		unscaled.Set(d.Unscaled)
	}
	return value.OfDecimal(unscaled, d.Scale)
}

// String returns the date in ISO 8601.
func (d Date) String() string { return d.value().Text() }

// String returns the time in ISO 8601.
func (t LocalTime) String() string { return t.value().Text() }

// String returns the time in ISO 8601.
func (t Time) String() string { return t.value().Text() }

// String returns the date and time in ISO 8601.
func (t LocalDateTime) String() string { return t.value().Text() }

// String returns the duration in ISO 8601.
func (d Duration) String() string { return d.value().Text() }

// String returns the number's exact digits.
func (d Decimal) String() string { return d.value().Text() }
