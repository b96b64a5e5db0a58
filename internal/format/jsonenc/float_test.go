package jsonenc

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestShortDecimalsMatchStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 50_000 {
		f := float64(random.Int64N(1<<(1+i%56))-3) / math.Pow10(i/56%7)
		if i%3 == 0 && f != 0 {
			f = math.Nextafter(f, 2*f)
		}
		expected := strconv.FormatFloat(f, 'f', -1, 64)
		if !strings.Contains(expected, ".") {
			expected += ".0"
		}
		if got := string(AppendFloat([]byte("10"), f)); got != "10"+expected {
			t.Fatalf("got %s, expected 10%s", got, expected)
		}
	}
}
