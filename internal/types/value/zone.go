package value

import (
	"path"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones must work on a machine that has no database of them

	"github.com/quivergraph/quiver/internal/base/errs"
)

const maxOffset = 18 * 3600

// Zones are interned, so that two values in one zone usually hold one pointer.
var namedZones, fixedZones sync.Map

// Zone returns the zone of an IANA name, or of an offset such as "+05:30" or "Z".
func Zone(name string) (*time.Location, error) {
	s := temporalParser{rest: name}
	if offset, ok := s.parseOffset(); ok && s.isComplete() {
		return FixedZone(offset), nil
	}
	return loadNamedZone(name)
}

func loadNamedZone(name string) (*time.Location, error) {
	if zone, ok := namedZones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	// Every IANA name begins with a capital. This excludes the other files in a system's database, such as localtime.
	if name != "" && name != "Local" && 'A' <= name[0] && name[0] <= 'Z' && len(name) <= 64 && path.Clean(name) == name {
		name := strings.Clone(name) // it may be a view of a whole column
		if loaded, err := time.LoadLocation(name); err == nil {
			zone, _ := namedZones.LoadOrStore(name, loaded)
			return zone.(*time.Location), nil
		}
	}
	return nil, errs.New(errs.Argument, "unknown time zone %.64q: use a name such as 'Europe/Oslo' or an offset such as '+01:00'", name)
}

// FixedZone returns the unnamed zone that is offset seconds ahead of UTC.
func FixedZone(offset int) *time.Location {
	if offset == 0 {
		return time.UTC
	}
	zone, ok := fixedZones.Load(offset)
	if !ok {
		zone, _ = fixedZones.LoadOrStore(offset, time.FixedZone("", offset))
	}
	return zone.(*time.Location)
}
