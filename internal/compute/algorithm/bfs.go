package algorithm

// BreadthFirstOrder returns the nodes within maxDepth edges of source in visiting order, up to the first of targets.
// A negative maxDepth is unlimited.
func BreadthFirstOrder(r *Runner, out *Adjacency, source uint32, targets []uint32, maxDepth int) ([]uint32, error) {
	if err := r.reserve(5*int64(out.NodeCount()), 0); err != nil {
		return nil, err
	}
	seen, isTarget, order := newBitset(out.NodeCount()), newBitset(out.NodeCount()), []uint32{source}
	for _, target := range targets {
		isTarget.add(target)
	}
	if seen.add(source); isTarget.has(source) {
		return order, nil
	}
	for start, depth := 0, 0; start < len(order) && depth != maxDepth; depth++ {
		for end := len(order); start < end; start++ {
			if err := r.pollCanceled(start); err != nil {
				return nil, err
			}
			for _, neighbor := range out.Neighbors(order[start]) {
				if seen.has(neighbor) {
					continue
				}
				seen.add(neighbor)
				if order = append(order, neighbor); isTarget.has(neighbor) {
					return order, nil
				}
			}
		}
	}
	return order, nil
}
