//go:build !amd64

package simd

import "unsafe"

// getSIMDPrefixLength returns 0, so the stubs below are never called.
func getSIMDPrefixLength(int, int) int { return 0 }

func sequenceAVX2([]uint32, uint32)                      {}
func shiftAVX2(_, _ []uint32, _ uint32)                  {}
func positionsAVX2([]uint32, []bool, *[256][8]uint8) int { return 0 }
func withinAVX2([]bool, []int64, int64, uint64)          {}
func addGapsAVX2([]int64, []uint32)                      {}
func multiplyAVX2(_, _, _ []int64) int                   { return 0 }
func prefetchAVX2(_, _ []uint32)                         {}
func sumAVX2([]int64) (_, _ int64)                       { return 0, 0 }

func spreadAVX2(_, _, _, _, _ []uint32, _, _ uint32) (_, _ int)       { return 0, 0 }
func addOccurrencesAVX2(_ []int64, _, _, _, _ []uint32, _ uint32) int { return 0 }
func markedAVX2(_, _, _ []uint32) (_, _ int)                          { return 0, 0 }
func sumBytesAt(unsafe.Pointer, []uint32) int64                       { return 0 }
func sumWordsAt(unsafe.Pointer, []uint32) int64                       { return 0 }

func betweenAVX2(_ []bool, _ []float64, _, _ float64)           {}
func matchBytesAVX2(_ []byte, _ string, _, _ int, _, _, _ byte) {}

func markCandidatesAVX2(_ []bool, _ string, _ []int64, _ []uint32, _, _ int, _, _, _ byte) {}
func sequence64AVX2([]int64, int64)                                                        {}
func maxOffsetAVX2([]uint32, uint32) uint32                                                { return 0 }
func narrowAVX2([]uint32, []int64) int64                                                   { return 0 }
