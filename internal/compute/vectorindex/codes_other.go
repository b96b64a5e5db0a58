//go:build !amd64

package vectorindex

func multiplyCodes(products []int32, codes, query []byte) {
	multiplyCodesPortable(products, codes, query)
}
