// Package packstream encodes and decodes PackStream 1, the binary format of Bolt's messages.
package packstream

import (
	"encoding/binary"
	"math"
)

// Marker bytes. A tiny marker has the length in its low four bits, and each 8-bit marker is followed by its wider forms.
const (
	markerTinyString = 0x80
	markerTinyList   = 0x90
	markerTinyMap    = 0xA0
	markerStructure  = 0xB0
	markerNull       = 0xC0
	markerFloat      = 0xC1
	markerFalse      = 0xC2
	markerTrue       = 0xC3
	markerInt8       = 0xC8
	markerBytes8     = 0xCC
	markerString8    = 0xD0
	markerList8      = 0xD4
	markerMap8       = 0xD8

	minTinyInt    = -16
	maxTinyLength = 15
)

// AppendNull appends null.
func AppendNull(dst []byte) []byte { return append(dst, markerNull) }

// AppendBool appends b.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, markerTrue)
	}
	return append(dst, markerFalse)
}

// AppendInt appends n in the shortest form.
func AppendInt(dst []byte, n int64) []byte {
	switch {
	case minTinyInt <= n && n <= math.MaxInt8:
		return append(dst, byte(n))
	case n == int64(int8(n)):
		return append(dst, markerInt8, byte(n))
	case n == int64(int16(n)):
		return binary.BigEndian.AppendUint16(append(dst, markerInt8+1), uint16(n))
	case n == int64(int32(n)):
		return binary.BigEndian.AppendUint32(append(dst, markerInt8+2), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(dst, markerInt8+3), uint64(n))
}

// AppendFloat appends f.
func AppendFloat(dst []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, markerFloat), math.Float64bits(f))
}

// AppendString appends s.
func AppendString(dst []byte, s string) []byte {
	return append(appendHeader(dst, markerTinyString, markerString8, len(s)), s...)
}

// AppendBytes appends b as a byte array.
func AppendBytes(dst, b []byte) []byte { return append(appendLength(dst, markerBytes8, len(b)), b...) }

// AppendListHeader starts a list. The caller appends its length items.
func AppendListHeader(dst []byte, length int) []byte {
	return appendHeader(dst, markerTinyList, markerList8, length)
}

// AppendMapHeader starts a map. The caller appends its length pairs of a string and a value.
func AppendMapHeader(dst []byte, length int) []byte {
	return appendHeader(dst, markerTinyMap, markerMap8, length)
}

// AppendStructureHeader starts a structure. The caller appends its fieldCount fields, at most 15.
func AppendStructureHeader(dst []byte, tag byte, fieldCount int) []byte {
	return append(dst, markerStructure|byte(fieldCount), tag)
}

func appendHeader(dst []byte, tinyMarker, marker8 byte, length int) []byte {
	if length <= maxTinyLength {
		return append(dst, tinyMarker|byte(length))
	}
	return appendLength(dst, marker8, length)
}

func appendLength(dst []byte, marker8 byte, length int) []byte {
	switch {
	case length <= math.MaxUint8:
		return append(dst, marker8, byte(length))
	case length <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(dst, marker8+1), uint16(length))
	}
	return binary.BigEndian.AppendUint32(append(dst, marker8+2), uint32(length))
}
