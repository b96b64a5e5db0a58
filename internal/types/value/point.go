package value

import (
	"cmp"
	"math"
	"strings"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// The SRIDs of the supported coordinate reference systems.
const (
	WGS84       = 4326
	WGS843D     = 4979
	Cartesian   = 7203
	Cartesian3D = 9157
)

// CRSNames maps each supported SRID to the name of its coordinate reference system.
var CRSNames = map[int64]string{WGS84: "wgs-84", WGS843D: "wgs-84-3d", Cartesian: "cartesian", Cartesian3D: "cartesian-3d"}

// PointData is the content of a Point. For WGS 84, X is the longitude, Y the latitude and Z the height. Z is 0 in two dimensions.
type PointData struct {
	SRID    int64
	X, Y, Z float64
}

// IsGeographic reports whether the coordinates are a longitude and a latitude.
func (p PointData) IsGeographic() bool { return p.SRID == WGS84 || p.SRID == WGS843D }

// Is3D reports whether the point has a Z coordinate.
func (p PointData) Is3D() bool { return p.SRID == WGS843D || p.SRID == Cartesian3D }

// OfPoint validates and boxes a point. It wraps a longitude into the range from -180 to 180.
func OfPoint(p PointData) (Value, error) {
	for _, coordinate := range [...]float64{p.X, p.Y, p.Z} {
		if math.IsNaN(coordinate) || math.IsInf(coordinate, 0) {
			return Value{}, errs.New(errs.Argument, "a point's coordinates must be finite, but got %v", coordinate)
		}
	}
	switch {
	case CRSNames[p.SRID] == "":
		return Value{}, errs.New(errs.Argument, "unknown SRID %d: use 4326, 4979, 7203 or 9157", p.SRID)
	case !p.Is3D() && p.Z != 0:
		return Value{}, errs.New(errs.Argument, "a point in %s has no z coordinate", CRSNames[p.SRID])
	case p.IsGeographic() && math.Abs(p.Y) > 90:
		return Value{}, errs.New(errs.Argument, "a latitude must be from -90 to 90, but got %v", p.Y)
	case p.IsGeographic():
		p.X = math.Remainder(p.X, 360)
	}
	return Value{kind: Point, ptr: unsafe.Pointer(&p)}, nil
}

// Point unboxes a Point.
func (v Value) Point() PointData { return *(*PointData)(v.ptr) }

// Map returns the map from which point() constructs p: srid, x, y and, in three dimensions, z.
func (p PointData) Map() Value {
	keys, values := []string{"srid", "x", "y", "z"}, []Value{OfInt(p.SRID), OfFloat(p.X), OfFloat(p.Y), OfFloat(p.Z)}
	if !p.Is3D() {
		return OfMap(keys[:3], values[:3])
	}
	return OfMap(keys, values)
}

func orderPoints(a, b PointData) int {
	return cmp.Or(cmp.Compare(a.SRID, b.SRID), cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y), cmp.Compare(a.Z, b.Z))
}

var pointFieldKinds = map[string]Kind{
	"x": Float, "y": Float, "z": Float, "longitude": Float, "latitude": Float, "height": Float, "srid": Int, "crs": String,
}

func (p PointData) getField(name string) (Value, error) {
	switch field := strings.ToLower(name); {
	case field == "srid":
		return OfInt(p.SRID), nil
	case field == "crs":
		return OfString(CRSNames[p.SRID]), nil
	case field == "x" || field == "longitude" && p.IsGeographic():
		return OfFloat(p.X), nil
	case field == "y" || field == "latitude" && p.IsGeographic():
		return OfFloat(p.Y), nil
	case p.Is3D() && (field == "z" || field == "height" && p.IsGeographic()):
		return OfFloat(p.Z), nil
	}
	return Value{}, errs.New(errs.Argument, "a point in %s has no field %s", CRSNames[p.SRID], name)
}

// appendText appends the call of point() that Neo4j's toString() returns.
func (p PointData) appendText(b []byte) []byte {
	b = appendFloat(append(b, "point({x: "...), p.X)
	b = appendFloat(append(b, ", y: "...), p.Y)
	if p.Is3D() {
		b = appendFloat(append(b, ", z: "...), p.Z)
	}
	return append(append(append(b, ", crs: '"...), CRSNames[p.SRID]...), "'})"...)
}
