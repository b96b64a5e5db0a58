package value

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Kind is the type tag of a value, or of all the values that an expression can have.
type Kind uint8

// The kinds. The zero Value is null.
const (
	Null Kind = iota
	Bool
	Int
	Float
	Decimal // an exact number with a scale, from a source, a parameter, or arithmetic on those
	String
	Bytes
	Date
	LocalTime
	Time
	LocalDateTime
	DateTime
	Duration
	List
	Map
	Node
	Rel
	Path
	Point
	Any // only in a Type: the kind varies by row
)

var kindNames = [...]string{
	"NULL", "BOOLEAN", "INTEGER", "FLOAT", "DECIMAL", "STRING", "BYTES", "DATE", "LOCAL TIME", "ZONED TIME",
	"LOCAL DATETIME", "ZONED DATETIME", "DURATION", "LIST", "MAP", "NODE", "RELATIONSHIP", "PATH", "POINT", "ANY",
}

// String returns the kind's name in Cypher.
func (k Kind) String() string { return kindNames[k] }

// IsNumber reports whether the kind is Int, Float or Decimal.
func (k Kind) IsNumber() bool { return Int <= k && k <= Decimal }

// IsInstant reports whether the kind is a date, a time or both.
func (k Kind) IsInstant() bool { return Date <= k && k <= DateTime }

// HasDate reports whether values of the kind have a year, month and day.
func (k Kind) HasDate() bool { return k == Date || k == LocalDateTime || k == DateTime }

// HasClock reports whether values of the kind have a time of day.
func (k Kind) HasClock() bool { return LocalTime <= k && k <= DateTime }

// HasZone reports whether values of the kind have a time zone.
func (k Kind) HasZone() bool { return k == Time || k == DateTime }

// HasText reports whether toString() accepts the kind.
func (k Kind) HasText() bool { return Bool <= k && k <= Duration && k != Bytes || k == Point }

// HasComponents reports whether Component accepts the kind.
func (k Kind) HasComponents() bool { return k.IsInstant() || k == Duration || k == Point }

// Type is the static type of an expression. Every type includes null.
type Type struct {
	Kind   Kind
	Elem   *Type          // List: its items; never nil
	Fields []Field        // Map: its entries, sorted by name; nil if the keys vary by row
	Tables Tables         // Node, Rel: the node or relationship tables that it can come from
	Arrow  arrow.DataType // the type of an unmodified source column, or of a computed decimal or timestamp; else nil
}

// Field is one entry of a map type.
type Field struct {
	Name string
	Type Type
}

// Of returns the type of a kind that has no parameters.
func Of(kind Kind) Type { return Type{Kind: kind} }

// ListOf returns the type of lists of elem.
func ListOf(elem Type) Type { return Type{Kind: List, Elem: &elem} }

// String returns the type's name in Cypher, with a map's fields if they are known. It is part of the plan cache's key.
func (t Type) String() string {
	if t.Kind == List && t.Elem != nil {
		return "LIST<" + t.Elem.String() + ">"
	}
	if t.Kind == Map && t.Fields != nil {
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = QuoteName(f.Name) + ": " + f.Type.String()
		}
		return "MAP{" + strings.Join(fields, ", ") + "}"
	}
	return t.Kind.String()
}

// TypeOf returns the narrowest type of a value. It cannot know the Tables of a node or relationship.
func TypeOf(v Value) Type {
	switch v.kind {
	case List:
		if _, ok := v.Float32s(); ok {
			return ListOf(Of(Float))
		}
		var elem Type
		for i := 0; i < v.Len() && elem.Kind != Any; i++ {
			if item := v.At(i); item.kind != elem.Kind || item.kind == List || item.kind == Map {
				elem = Unify(elem, TypeOf(item))
			}
		}
		return ListOf(elem)
	case Map:
		keys, values := v.Entries()
		fields := make([]Field, len(keys))
		for i, key := range keys {
			fields[i] = Field{key, TypeOf(values[i])}
		}
		return Type{Kind: Map, Fields: fields}
	}
	return Of(v.kind)
}

func unifyKinds(a, b Kind) Kind {
	switch {
	case a == Null:
		return b
	case b == Null || a == b:
		return a
	}
	return Any
}

// Unify returns the narrowest type that holds the values of both.
func Unify(a, b Type) Type {
	switch {
	case a.Kind == Null:
		return b
	case b.Kind == Null:
		return a
	case a.Kind != b.Kind:
		return Of(Any)
	}
	t := Of(a.Kind)
	switch a.Kind {
	case List:
		t = ListOf(Unify(*a.Elem, *b.Elem))
	case Map:
		t.Fields = unifyFields(a.Fields, b.Fields)
	case Node, Rel:
		t.Tables = a.Tables.Union(b.Tables)
	}
	if a.Arrow != nil && b.Arrow != nil && arrow.TypeEqual(a.Arrow, b.Arrow) {
		t.Arrow = a.Arrow
	}
	return t
}

func unifyFields(a, b []Field) []Field {
	if a == nil || b == nil || !slices.EqualFunc(a, b, func(x, y Field) bool { return x.Name == y.Name }) {
		return nil
	}
	fields := make([]Field, len(a))
	for i, field := range a {
		fields[i] = Field{field.Name, Unify(field.Type, b[i].Type)}
	}
	return fields
}
