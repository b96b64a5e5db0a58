package parquetfile

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

const (
	sparkVersionKey = "org.apache.spark.version"

	secondsPerDay     = 24 * 60 * 60
	epochJulianDay    = 2440588     // the Julian day number of 1970-01-01
	gregorianStartDay = -141427     // 1582-10-15, in days since 1970-01-01
	year1900Seconds   = -2208988800 // Unix time
)

// hybridCalendar is the calendar of Spark 2 and of Spark's LEGACY rebase mode: Julian before 1582-10-15,
// and with each time zone at its present standard offset before 1900.
// Rebasing finds the proleptic Gregorian value that has the same year, month, day and local time.
type hybridCalendar struct {
	zone           *time.Location
	standardOffset int64 // in seconds
	zoneErr        error // set if the writer's time zone is unknown
}

// findHybridCalendar returns the calendar of leaf according to the footer's properties, or nil if it is proleptic Gregorian.
func findHybridCalendar(leaf *schemaNode, properties map[string]string) *hybridCalendar {
	legacyKey, firstGregorianVersion := "org.apache.spark.legacyDateTime", 300
	if leaf.physical == format.Int96 {
		legacyKey, firstGregorianVersion = "org.apache.spark.legacyINT96", 301
	} else if t, ok := leaf.arrayType.(*arrow.TimestampType); (!ok || t.TimeZone == "") && leaf.arrayType.ID() != arrow.DATE32 {
		return nil // Spark never rebases TIMESTAMP_NTZ
	}
	var major, minor int
	if _, err := fmt.Sscanf(properties[sparkVersionKey], "%d.%d", &major, &minor); err != nil {
		return nil
	}
	if _, isLegacy := properties[legacyKey]; !isLegacy && 100*major+minor >= firstGregorianVersion {
		return nil
	}
	name := cmp.Or(properties["org.apache.spark.timeZone"], "UTC") // recorded since Spark 3.2
	zone, err := value.Zone(name)
	if err != nil {
		zoneErr := segment.NewUnsupportedError("a timestamp before 1900 is in Spark's legacy calendar and the unknown time zone %q", name)
		return &hybridCalendar{zone: time.UTC, zoneErr: zoneErr}
	}
	_, januaryOffset := time.Date(2025, time.January, 1, 0, 0, 0, 0, zone).Zone()
	_, julyOffset := time.Date(2025, time.July, 1, 0, 0, 0, 0, zone).Zone()
	return &hybridCalendar{zone: zone, standardOffset: int64(min(januaryOffset, julyOffset))}
}

// rebaseDays rebases a count of days since 1970-01-01. A leap day that only the Julian calendar has becomes March 1.
func rebaseDays(days int64) int64 {
	if days >= gregorianStartDay {
		return days
	}
	// Julian years repeat every 1,461 days. These are counted from March 1 of 4801 BC, so each ends with any leap day.
	years, quarterDays := value.FloorDiv(4*(days+epochJulianDay+32082)+3, 1461)
	dayOfYear := quarterDays / 4
	return time.Date(int(years-4800), time.March, 1+int(dayOfYear), 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

func convertJulianDate(dst, src []byte) error {
	binary.LittleEndian.PutUint32(dst, uint32(rebaseDays(int64(int32(binary.LittleEndian.Uint32(src))))))
	return nil
}

// rebaseTicks rebases a timestamp in units of 1/ticksPerSecond seconds. It returns ticks unchanged if c is nil.
func (c *hybridCalendar) rebaseTicks(ticks, ticksPerSecond int64) (int64, error) {
	if c == nil || ticks >= year1900Seconds*ticksPerSecond {
		return ticks, nil
	}
	seconds, fraction := value.FloorDiv(ticks, ticksPerSecond)
	days, secondOfDay := value.FloorDiv(seconds+c.standardOffset, secondsPerDay)
	seconds = time.Date(1970, time.January, 1+int(rebaseDays(days)), 0, 0, int(secondOfDay), 0, c.zone).Unix()
	return seconds*ticksPerSecond + fraction, c.zoneErr
}

func (c *hybridCalendar) newTimestampConverter(unit arrow.TimeUnit) converter {
	ticksPerSecond := int64(time.Second / unit.Multiplier())
	return func(dst, src []byte) error {
		ticks, err := c.rebaseTicks(int64(binary.LittleEndian.Uint64(src)), ticksPerSecond)
		binary.LittleEndian.PutUint64(dst, uint64(ticks))
		return err
	}
}
