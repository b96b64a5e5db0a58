package syntax

import (
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

var dynamicLabelOps = map[string]LabelOp{"$": DynamicAll, "$ALL": DynamicAll, "$ANY": DynamicAny}

func (p *parser) isDynamicLabel() bool {
	_, found := dynamicLabelOps[p.getUpperText()]
	return found && p.getKeyAt(p.index+1) == "("
}

// parseDynamicLabel parses $(...), $all(...) or $any(...). One with a string literal is a static label.
func (p *parser) parseDynamicLabel() *Labels {
	first, pos, op := p.index, p.pos(), dynamicLabelOps[p.getUpperText()]
	p.index += 2
	e := p.parseExpr()
	p.expect(")")
	if e.Op == Literal && e.Value.Kind() == value.String && e.Value.Str() != "" {
		return &Labels{Name: Name{e.Value.Str(), pos}}
	}
	return &Labels{Op: op, Name: Name{p.getTextSince(first), pos}, Expr: e}
}

// isAfterColon reports whether a colon precedes the token at pos.
func (p *parser) isAfterColon(pos errs.Pos) bool {
	return strings.HasSuffix(strings.TrimSpace(p.text[:max(pos-1, 0)]), ":")
}
