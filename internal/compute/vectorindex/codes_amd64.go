package vectorindex

import "golang.org/x/sys/cpu"

func multiplyCodes(products []int32, codes, query []byte) {
	if cpu.X86.HasAVX2 {
		multiplyCodesAVX2(products, codes[:len(products)*len(query)], query)
	} else {
		multiplyCodesPortable(products, codes, query)
	}
}

// multiplyCodesAVX2 requires len(query) to be a positive multiple of codeAlignment.
//
//go:noescape
func multiplyCodesAVX2(products []int32, codes, query []byte)
