package optimize

import "math/bits"

// nodeSet is a bitset of a pattern's node indexes. Its capacity allows for the nodes that unrolling adds.
type nodeSet [4 * maxPatternSize / 64]uint64

var _ [2]uint64 = nodeSet{} // isSubsetOf is unrolled

func (s nodeSet) has(i int) bool { return s[i/64]>>(i%64)&1 != 0 }

func (s nodeSet) with(i int) nodeSet {
	s[i/64] |= 1 << (i % 64)
	return s
}

func (s nodeSet) union(other nodeSet) nodeSet {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

func (s nodeSet) isSubsetOf(other nodeSet) bool { return s[0]&^other[0]|s[1]&^other[1] == 0 }

func (s nodeSet) len() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}
