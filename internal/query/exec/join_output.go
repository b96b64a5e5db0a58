package exec

import (
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

var null value.Value

// joinOutput builds batches of pairs of a streamed row and a row of a rowBuffer.
type joinOutput struct {
	base                       *operatorBase
	streamedVars, bufferedVars []ir.Var
	left, right                []uint32
	views, selected            vector.Vectors
	sources                    []*vector.Vector
	multiplicities             vector.Vector
}

// appendMatches pairs the given row of b with each of rows in buffer. vector.NoRow stands for a row of nulls.
func (p *joinOutput) appendMatches(b *vector.Batch, row int, buffer *rowBuffer, rows ...uint32) error {
	for len(rows) > 0 {
		n := min(len(rows), p.base.run.batchSize-len(p.left))
		if n == 1 {
			p.left, p.right = append(p.left, uint32(row)), append(p.right, rows[0])
		} else {
			p.left, p.right = appendRepeated(p.left, n, uint32(row)), append(p.right, rows[:n]...)
		}
		rows = rows[n:]
		if len(p.left) == p.base.run.batchSize {
			if err := p.flush(b, buffer); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *joinOutput) flush(b *vector.Batch, buffer *rowBuffer) error {
	s, left, right := p.base, p.left, p.right
	p.left, p.right = left[:0], right[:0]
	if len(left) == 0 {
		return nil
	}
	p.sources = append(appendColumns(b, p.streamedVars, p.sources[:0]), viewMultiplicities(b, &p.multiplicities))
	columns := p.views.Gather(p.sources, left)
	for i, v := range p.streamedVars {
		s.out.Cols[v] = columns[i]
	}
	if s.out.Len, s.out.Multiplicities = len(left), nil; b.Multiplicities != nil {
		s.out.Multiplicities = columns[len(p.streamedVars)].Ints[:len(left)]
	}
	selected := p.selected.Resize(len(p.bufferedVars) + 1)
	for i, v := range p.bufferedVars {
		if s.out.Cols[v] = selected[i]; buffer.columns.Len == 0 {
			selected[i].SetConst(s.run.getVarType(v), null, len(right))
		} else {
			selected[i].GatherOrNull(buffer.columns.Vectors[i], right)
		}
	}
	if buffer.hasMultiplicities {
		multiplicities, buffered := selected[len(p.bufferedVars)], buffer.columns.Vectors[len(p.bufferedVars)].Ints
		multiplicities.Reset(vector.Ints, len(right))
		for i, row := range right {
			if multiplicities.Ints[i] = 1; row != vector.NoRow {
				multiplicities.Ints[i] = buffered[row]
			}
		}
		if err := s.scaleMultiplicities(multiplicities.Ints); err != nil {
			return err
		}
	}
	return s.emitBatch()
}
