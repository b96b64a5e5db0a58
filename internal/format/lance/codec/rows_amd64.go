package codec

// joinRows is in assembly that needs only SSE2, which every amd64 processor has.
//
//go:noescape
func joinRows(to, a, b *row, right, left uint, low, high uint64)
