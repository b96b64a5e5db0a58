package bolt

import (
	"time"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/server/packstream"
	"github.com/quivergraph/quiver/internal/server/service"
	"github.com/quivergraph/quiver/internal/types/value"
)

// convertParam replaces each structure in a decoded parameter by the engine's type for it, in place.
func convertParam(param any) (_ any, err error) {
	switch param := param.(type) {
	case []any:
		for i := 0; i < len(param) && err == nil; i++ {
			param[i], err = convertParam(param[i])
		}
	case map[string]any:
		for key, item := range param {
			if param[key], err = convertParam(item); err != nil {
				break
			}
		}
	case packstream.Structure:
		return convertStructure(param)
	}
	return param, err
}

// maxEpochSeconds exceeds the engine's range of years, which it checks itself, but cannot overflow package time.
const maxEpochSeconds = 1 << 56

func convertStructure(s packstream.Structure) (any, error) {
	var numbers [4]int64
	numberCount := 0
	for _, field := range s.Fields[:min(len(s.Fields), len(numbers))] {
		n, isInteger := field.(int64)
		if !isInteger {
			break
		}
		numbers[numberCount] = n
		numberCount++
	}
	matches := func(tag byte, fieldCount int) bool {
		return s.Tag == tag && len(s.Fields) == fieldCount && numberCount == fieldCount
	}
	isWithin := func(n, limit int64) bool { return -limit <= n && n <= limit }
	isInstant := isWithin(numbers[0], maxEpochSeconds) && 0 <= numbers[1] && numbers[1] < value.NanosPerSecond
	isTimeOfDay := 0 <= numbers[0] && numbers[0] < value.NanosPerDay
	const maxOffset = 18 * 60 * 60
	switch {
	case matches(tagDate, 1) && isWithin(numbers[0], maxEpochSeconds/value.SecondsPerDay):
		return quiver.LocalDateTimeOf(time.Unix(numbers[0]*value.SecondsPerDay, 0).UTC()).Date, nil
	case matches(tagLocalTime, 1) && isTimeOfDay:
		return quiver.LocalDateTimeOf(time.Unix(0, numbers[0]).UTC()).Time, nil
	case matches(tagTime, 2) && isTimeOfDay && isWithin(numbers[1], maxOffset):
		return quiver.Time{Local: quiver.LocalDateTimeOf(time.Unix(0, numbers[0]).UTC()).Time, OffsetSeconds: int(numbers[1])}, nil
	case matches(tagLocalDateTime, 2) && isInstant:
		return quiver.LocalDateTimeOf(time.Unix(numbers[0], numbers[1]).UTC()), nil
	case matches(tagOffsetDateTime, 3) && isInstant && isWithin(numbers[2], maxOffset):
		return time.Unix(numbers[0], numbers[1]).In(value.FixedZone(int(numbers[2]))), nil
	case s.Tag == tagZonedDateTime && len(s.Fields) == 3 && numberCount == 2 && isInstant:
		zoneName, _ := s.Fields[2].(string)
		zone, err := value.Zone(zoneName)
		if err != nil {
			return nil, service.NewError(service.CodeInvalidRequest, "a datetime parameter: %v", err)
		}
		return time.Unix(numbers[0], numbers[1]).In(zone), nil
	case s.Tag == tagPoint2D && len(s.Fields) == 3, s.Tag == tagPoint3D && len(s.Fields) == 4:
		return quiver.Point{SRID: numbers[0], X: getField[float64](s, 1), Y: getField[float64](s, 2), Z: getField[float64](s, 3)}, nil
	case matches(tagDuration, 4):
		return quiver.Duration{Months: numbers[0], Days: numbers[1], Seconds: numbers[2], Nanoseconds: numbers[3]}, nil
	}
	return nil, service.NewError(service.CodeInvalidRequest, "a parameter of structure type %q is unsupported or out of range", s.Tag)
}
