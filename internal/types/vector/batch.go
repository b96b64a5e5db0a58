package vector

// Batch is a set of rows. It is dense: a filter compacts the columns that are still needed, which are mostly ids.
// A batch and its vectors are valid only during the call that they are passed to.
type Batch struct {
	Len int
	// Cols is indexed by variable. Only the variables that a later step reads hold anything meaningful.
	Cols []*Vector
	// Multiplicities is the number of times that each row occurs. It is nil if all are 1.
	Multiplicities []int64
}
