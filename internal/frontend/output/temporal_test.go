package output

import (
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
)

func TestDateFormatMatchesValueText(t *testing.T) {
	const year0, year10000 = -719528, 2932897
	for _, days := range []int64{year0 - 1, year0, -400000, -1, 0, 19782, year10000 - 1, year10000} {
		must.Equal(t, "date", string(new(style).appendDate(nil, days)), value.OfDate(days).Text())
	}
}

func TestLocalDateTimeFormatMatchesValueText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ticks := []arrow.Timestamp{0, 1, -1, 60, 1000, 60_000, 1e6, 6e7, 1e9, 6e10, 1e9 + 1000}
	for range 2000 {
		ticks = append(ticks, arrow.Timestamp((random.Int64()-1<<62)>>(10+random.IntN(50))*[]int64{1, 60, 1000}[random.IntN(3)]))
	}
	for _, unit := range arrow.TimeUnitValues {
		format, scale := (&style{quote: `"`}).newLocalDateTimeFormatter(ticks, unit), value.ScaleOf(&arrow.TimestampType{Unit: unit})
		for row, tick := range ticks {
			must.Equal(t, "timestamp", string(format(nil, row)), `"`+scale.Value(int64(tick)).Text()+`"`)
		}
	}
}
