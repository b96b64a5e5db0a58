package arrowconv

import (
	"errors"
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

func TestDecimalScales(t *testing.T) {
	for scale, expected := range map[int32]string{
		2: "1.25", 0: "125", -2: "12500",
		value.MaxScale + 1: "", math.MaxInt32: "", math.MinInt32: "",
	} {
		builder := array.NewDecimal128Builder(memory.DefaultAllocator, &arrow.Decimal128Type{Precision: 9, Scale: scale})
		builder.Append(decimal128.FromI64(125))
		got, err := BoxerOf(builder.NewArray())(0)
		if expected == "" && !errors.Is(err, errs.Data) || expected != "" && (err != nil || got.String() != expected) {
			t.Errorf("scale %d returned %s, %v", scale, got, err)
		}
	}
}
