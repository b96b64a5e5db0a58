package main

import (
	"errors"
	"math"

	"github.com/dustin/go-humanize"
)

// byteSize is a flag such as 512MiB or 2GB.
type byteSize struct {
	bytes int64
	isSet bool
}

func (s *byteSize) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > math.MaxInt64/2 {
		return errors.New("not a size such as 512MiB or 2GB")
	}
	*s = byteSize{int64(bytes), true}
	return nil
}

func (s *byteSize) String() string {
	if !s.isSet {
		return ""
	}
	return humanize.IBytes(uint64(s.bytes))
}

func (s *byteSize) Type() string { return "size" }
