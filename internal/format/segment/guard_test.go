package segment

import (
	"errors"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/base/errs"
)

func panicInDecoder() error { panic("index out of range") }

func TestGuardClassifiesErrors(t *testing.T) {
	for _, c := range []struct {
		decode    func() error
		kind      errs.Kind
		substring string
		isDamaged bool
	}{
		{panicInDecoder, errs.Internal, "segment.panicInDecoder", false},
		{func() error { return errors.New("bad checksum") }, errs.Data, "t.parquet is damaged: bad checksum", true},
		{func() error { return NewUnsupportedError("it uses LZO") }, errs.Data, "cannot read t.parquet: it uses LZO", false},
		{func() error { return errs.New(errs.Memory, "over the limit") }, errs.Memory, "over the limit", false},
		{func() (err error) {
			defer RecoverMalformed("the footer", &err)
			return panicInDecoder()
		}, errs.Data, "the footer is malformed", true},
	} {
		err := func() (err error) {
			defer Guard("t.parquet", &err)
			return c.decode()
		}()
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.substring) || strings.Contains(err.Error(), "damaged") != c.isDamaged {
			t.Errorf("got %v, expected a %q that contains %q", err, c.kind, c.substring)
		}
	}
}
