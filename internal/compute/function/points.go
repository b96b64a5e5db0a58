package function

import (
	"math"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// earthRadiusMeters is the radius of the sphere on which Neo4j measures distances.
const earthRadiusMeters = 6378140

func buildPointFuncs() []*Func {
	return []*Func{
		{
			Signature: "point(coordinates: MAP | NODE | RELATIONSHIP): POINT", row: buildPoint,
			Doc: "A point from x, y and z, or from longitude, latitude and height, with an optional crs or srid. The third coordinate is optional.",
		},
		{
			Signature: "point.distance(from: POINT, to: POINT): FLOAT", Infallible: true, row: computePointDistance,
			Doc: "The Euclidean distance, or for WGS 84 the great-circle distance in meters. Null if the reference systems differ.",
		},
		{
			Signature: "point.withinBBox(point: POINT, lowerLeft: POINT, upperRight: POINT): BOOLEAN", Infallible: true, row: isWithinBox,
			Doc: "Whether the point is in the bounding box, which may cross the 180th meridian. Null if the reference systems differ.",
		},
	}
}

func buildPoint(c *call) value.Value {
	entries := readProperties(c)
	if c.noResult {
		return entries
	}
	keys, values := entries.Entries()
	fields := map[string]value.Value{}
	for i, key := range keys {
		if fields[strings.ToLower(key)] = values[i]; values[i].IsNull() {
			return c.returnNull()
		}
	}
	isGeographic := fields["x"].IsNull() || fields["y"].IsNull()
	coordinates := [3]value.Value{fields["x"], fields["y"], fields["z"]}
	if isGeographic {
		coordinates[0], coordinates[1] = fields["longitude"], fields["latitude"]
		if coordinates[2].IsNull() {
			coordinates[2] = fields["height"]
		}
	}
	var numbers [3]float64
	for i, coordinate := range coordinates {
		switch {
		case coordinate.Kind().IsNumber():
			numbers[i] = coordinate.Number()
		case !coordinate.IsNull():
			return c.fail(errs.Type, "a coordinate must be a number, but got %s", coordinate.Kind())
		case i < 2:
			return c.fail(errs.Argument, "the coordinates must include x and y, or longitude and latitude")
		}
	}
	is3D := !coordinates[2].IsNull()
	p := value.PointData{SRID: c.resolveSRID(fields["crs"], fields["srid"], isGeographic, is3D), X: numbers[0], Y: numbers[1], Z: numbers[2]}
	if name := value.CRSNames[p.SRID]; name != "" && (p.Is3D() != is3D || isGeographic && !p.IsGeographic()) {
		return c.fail(errs.Argument, "the coordinates do not fit the reference system %s", name)
	}
	return c.unwrapResult(value.OfPoint(p))
}

// resolveSRID returns the SRID that crs or srid names, or the default for the coordinates if both are null.
func (c *call) resolveSRID(crs, srid value.Value, isGeographic, is3D bool) int64 {
	switch {
	case srid.Kind() == value.Int && crs.IsNull():
		return srid.Int()
	case crs.Kind() == value.String && srid.IsNull():
		for code, name := range value.CRSNames {
			if strings.EqualFold(name, crs.Str()) {
				return code
			}
		}
		c.fail(errs.Argument, "unknown crs %.40q: use cartesian, cartesian-3d, wgs-84 or wgs-84-3d", crs.Str())
	case !crs.IsNull() || !srid.IsNull():
		c.fail(errs.Argument, "give either a string crs or an integer srid")
	case isGeographic && is3D:
		return value.WGS843D
	case isGeographic:
		return value.WGS84
	case is3D:
		return value.Cartesian3D
	}
	return value.Cartesian
}

// computePointDistance uses the haversine formula for WGS 84, at the mean height of the two points.
func computePointDistance(c *call) value.Value {
	a, b := c.args[0].Point(), c.args[1].Point()
	if a.SRID != b.SRID {
		return c.returnNull()
	}
	if !a.IsGeographic() {
		return value.OfFloat(math.Sqrt((a.X-b.X)*(a.X-b.X) + (a.Y-b.Y)*(a.Y-b.Y) + (a.Z-b.Z)*(a.Z-b.Z)))
	}
	const radiansPerDegree = math.Pi / 180
	latitudeSine, longitudeSine := math.Sin((b.Y-a.Y)*radiansPerDegree/2), math.Sin((b.X-a.X)*radiansPerDegree/2)
	haversine := min(1, latitudeSine*latitudeSine+math.Cos(a.Y*radiansPerDegree)*math.Cos(b.Y*radiansPerDegree)*longitudeSine*longitudeSine)
	angle := 2 * math.Atan2(math.Sqrt(haversine), math.Sqrt(1-haversine))
	return value.OfFloat(math.Hypot((earthRadiusMeters+(a.Z+b.Z)/2)*angle, a.Z-b.Z))
}

func isWithinBox(c *call) value.Value {
	p, lower, upper := c.args[0].Point(), c.args[1].Point(), c.args[2].Point()
	if p.SRID != lower.SRID || p.SRID != upper.SRID {
		return c.returnNull()
	}
	isWithinX := lower.X <= p.X && p.X <= upper.X
	if p.IsGeographic() && lower.X > upper.X {
		isWithinX = lower.X <= p.X || p.X <= upper.X
	}
	return value.OfBool(isWithinX && lower.Y <= p.Y && p.Y <= upper.Y && lower.Z <= p.Z && p.Z <= upper.Z)
}
