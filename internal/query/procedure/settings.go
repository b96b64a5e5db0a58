package procedure

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/types/value"
)

// settings reads a configuration map, whose keys ignore case. It keeps its first error, and a getter then returns any value.
type settings struct {
	owner     string // names the procedure or the map in errors
	keys      []string
	values    []value.Value
	knownKeys []string
	err       error
}

// newSettings accepts a map or null.
func newSettings(owner string, configuration value.Value) *settings {
	s := &settings{owner: owner}
	if configuration.Kind() == value.Map {
		s.keys, s.values = configuration.Entries()
	} else if !configuration.IsNull() {
		s.fail(errs.Type, "expected a MAP, but got %s", configuration.Kind())
	}
	return s
}

func (s *settings) fail(kind errs.Kind, format string, args ...any) {
	s.keepError(errs.New(kind, "%s: %s", s.owner, fmt.Sprintf(format, args...)))
}

func (s *settings) keepError(err error) { s.err = cmp.Or(s.err, err) }

// finish returns the first error, or an error for a key that no getter has asked for.
func (s *settings) finish() error {
	for _, key := range s.keys {
		if indexIgnoringCase(s.knownKeys, key) < 0 {
			hint := cmp.Or(suggest.Hint(key, s.knownKeys), "; the keys are "+strings.Join(s.knownKeys, ", "))
			return errs.New(errs.Argument, "%s: unknown configuration key %s%s", s.owner, key, hint)
		}
	}
	return s.err
}

func indexIgnoringCase(names []string, name string) int {
	return slices.IndexFunc(names, func(candidate string) bool { return strings.EqualFold(candidate, name) })
}

// getValue returns the value of key, or null.
func (s *settings) getValue(key string) value.Value {
	if !slices.Contains(s.knownKeys, key) {
		s.knownKeys = append(s.knownKeys, key)
	}
	if i := indexIgnoringCase(s.keys, key); i >= 0 {
		return s.values[i]
	}
	return value.Value{}
}

func (s *settings) ignoreKeys(keys ...string) { s.knownKeys = append(s.knownKeys, keys...) }

func (s *settings) requireKey(key string) {
	if s.getValue(key).IsNull() {
		s.fail(errs.Argument, "the configuration needs %s", key)
	}
}

// getTyped reports whether key has a value of a kind. Any number is a valid Float.
func (s *settings) getTyped(key string, kind value.Kind) (value.Value, bool) {
	v := s.getValue(key)
	isValid := v.Kind() == kind || kind == value.Float && v.Kind().IsNumber()
	if !isValid && !v.IsNull() {
		s.fail(errs.Type, "%s must be %s, but is %s", key, kind, v.Kind())
	}
	return v, isValid
}

func (s *settings) getBool(key string) bool {
	v, ok := s.getTyped(key, value.Bool)
	return ok && v.Bool()
}

func (s *settings) getString(key, defaultValue string) string {
	if v, ok := s.getTyped(key, value.String); ok {
		return strings.Clone(v.Str()) // a stored definition must not keep a column alive
	}
	return defaultValue
}

// getCount returns an integer of at least low, capped so that it fits 32 bits.
func (s *settings) getCount(key string, defaultValue, low int) int {
	v, ok := s.getTyped(key, value.Int)
	if !ok {
		return defaultValue
	}
	if v.Int() < int64(low) {
		s.fail(errs.Argument, "%s must be at least %d, but is %d", key, low, v.Int())
	}
	return int(min(v.Int(), math.MaxInt32))
}

func (s *settings) getFloat(key string, defaultValue, high float64) float64 {
	v, ok := s.getTyped(key, value.Float)
	if !ok {
		return defaultValue
	}
	if number := v.Number(); !(number >= 0 && number <= high) {
		s.fail(errs.Argument, "%s must be from 0 to %.6g, but is %v", key, high, number)
	}
	return v.Number()
}

// getChoice returns the index of the value of key in names, whose first is the default.
func (s *settings) getChoice(key string, names []string) int {
	name := s.getString(key, names[0])
	index := indexIgnoringCase(names, name)
	if index < 0 {
		s.fail(errs.Argument, "%s must be one of %s, but is %q", key, strings.Join(names, ", "), name)
	}
	return max(index, 0)
}

// getStrings accepts a string or a list of them.
func (s *settings) getStrings(key string, defaultValue ...string) (names []string) {
	if s.getValue(key).IsNull() {
		return defaultValue
	}
	for _, item := range listItems(s.getValue(key)) {
		if item.Kind() != value.String {
			s.fail(errs.Type, "%s must be a STRING or a list of them, but has %s", key, item.Kind())
			return nil
		}
		names = append(names, strings.Clone(item.Str()))
	}
	return names
}

// listItems returns the items of a list, nothing for null, and otherwise v itself.
func listItems(v value.Value) []value.Value {
	switch v.Kind() {
	case value.Null:
		return nil
	case value.List:
		return v.Items()
	}
	return []value.Value{v}
}
