package simd

import (
	"slices"
	"unsafe"
)

// In these kernels, list i is values[from[i]:to[i]]. Most lists are short and their lengths defeat branch prediction, so the assembly
// processes a fixed-size block of each. Go handles the lists whose block would pass the end of values.

// Padding is how many elements past its last item Spread may overwrite.
const Padding = 8

// FlattenLists copies complete lists to items, adding delta to each item, until the next list would leave less than Padding free.
// It sets owners to first plus the index of each item's list. If values is nil it copies positions instead.
// It returns the number of lists and of items copied.
func FlattenLists(owners, items, values, from, to []uint32, first, delta uint32) (lists, n int) {
	owners, to = owners[:len(items)], to[:len(from)]
	for ; lists < len(from); lists++ {
		if getSIMDPrefixLength(len(from), 1) > 0 {
			listCount, copied := spreadAVX2(owners[n:], items[n:], values, from[lists:], to[lists:], first+uint32(lists), delta)
			if lists, n = lists+listCount, n+copied; lists == len(from) {
				break
			}
		}
		if n+int(to[lists]-from[lists]) > len(items)-Padding {
			break
		}
		for position := from[lists]; position < to[lists]; position, n = position+1, n+1 {
			if owners[n], items[n] = first+uint32(lists), position+delta; values != nil {
				items[n] = values[position] + delta
			}
		}
	}
	return lists, n
}

// AddOccurrences adds to counts[i] the number of occurrences of targets[i]-base in list i, which is sorted.
func AddOccurrences(counts []int64, values, from, to, targets []uint32, base uint32) {
	from, to, targets = from[:len(counts)], to[:len(counts)], targets[:len(counts)]
	for i := 0; i < len(counts); i++ {
		if getSIMDPrefixLength(len(counts), 1) > 0 {
			if i += addOccurrencesAVX2(counts[i:], values, from[i:], to[i:], targets[i:], base); i == len(counts) {
				break
			}
		}
		first, end := FindEqualRange(values[from[i]:to[i]], targets[i]-base)
		counts[i] += int64(end - first)
	}
}

// FindEqualRange returns the range [first, end) of the sorted list that equals x.
func FindEqualRange(list []uint32, x uint32) (first, end int) {
	first, _ = slices.BinarySearch(list, x)
	for end = first; end < len(list) && list[end] == x; {
		end++
	}
	return first, end
}

// SumAt returns the sum of values[i] for each i in an ascending list.
func SumAt[T uint8 | uint32](values []T, list []uint32) (sum int64) {
	if getSIMDPrefixLength(len(list), 1) > 0 {
		start := unsafe.Pointer(&values[0])
		_ = values[list[len(list)-1]] // the one bounds check
		if unsafe.Sizeof(values[0]) == 1 {
			return sumBytesAt(start, list)
		}
		return sumWordsAt(start, list)
	}
	for _, i := range list {
		sum += int64(values[i])
	}
	return sum
}

// SelectMarked returns the positions in list of the items whose mark is not zero. positions is as long as list.
func SelectMarked(positions, list, marks []uint32) []uint32 {
	positions = positions[:len(list)]
	i, n := 0, 0
	if getSIMDPrefixLength(len(list), 1) > 0 {
		i, n = markedAVX2(positions, list, marks)
	}
	for ; i < len(list); i++ {
		if positions[n] = uint32(i); marks[list[i]] != 0 {
			n++
		}
	}
	return positions[:n]
}
