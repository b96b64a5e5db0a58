//go:build !amd64

package codec

func joinRows(to, a, b *row, right, left uint, low, high uint64) {
	for i := range to {
		to[i] = a[i]>>(right&63)&low | b[i]<<(left&63)&high
	}
}
