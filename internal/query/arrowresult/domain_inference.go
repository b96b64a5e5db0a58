package arrowresult

import (
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/temporal"
	"github.com/quivergraph/quiver/internal/types/value"
)

// domainInference is an abstract interpreter that computes the domain of each variable of a query.
// It reads literals, parameters and column types, but no rows.
type domainInference struct {
	snapshot *graph.Snapshot
	query    *ir.Query
	params   map[string]value.Value

	variables    map[ir.Var]domain
	paramDomains map[int]domain // by ir.Expr.Index, for the parameters that were read
	stepCount    int
}

// maxInferenceSteps bounds the work on nested reduce() calls, each of which is interpreted several times.
const maxInferenceSteps = 100_000

func (in *domainInference) getVariable(v ir.Var) domain {
	if d, ok := in.variables[v]; ok {
		return d
	}
	return getTypeDomain(in.query.Vars[v].Type)
}

func (in *domainInference) inferBody(body *ir.Body) {
	outputs := make([]domain, len(body.Out))
	for _, part := range body.Parts {
		for _, clause := range part.Clauses {
			in.inferClause(clause)
		}
		for i, v := range part.Out {
			outputs[i] = outputs[i].union(in.getVariable(v))
		}
	}
	for i, v := range body.Out {
		in.variables[v] = outputs[i]
	}
}

func (in *domainInference) inferClause(clause ir.Clause) {
	switch c := clause.(type) {
	case *ir.Project:
		in.variables[c.Var] = in.inferExpr(c.Expr)
	case *ir.Unwind:
		in.variables[c.Var] = in.inferExpr(c.List).unwind()
	case *ir.Call:
		in.inferBody(c.Body)
	case *ir.Aggregate:
		for _, call := range c.Calls {
			in.variables[call.Var] = in.inferAggregate(call)
		}
	}
}

func (in *domainInference) inferAggregate(call ir.AggregateCall) domain {
	resultType := in.query.Vars[call.Var].Type
	if len(call.Args) == 0 || isFullyTyped(resultType) {
		return getTypeDomain(resultType)
	}
	arg := in.inferExpr(call.Args[0])
	arg.constant = value.Value{}
	switch call.Func.Name {
	case "collect":
		return listDomainOf(arg)
	case "min", "max", "percentileDisc":
		return arg
	case "sum":
		if !arg.kinds.contains(value.Duration) { // the converter reads the integer 0, the sum of no rows, as a duration too
			arg.kinds |= newKindSet(value.Int)
		}
		return arg
	case "avg":
		if arg.kinds&^numberKinds == 0 && resultType.Kind == value.Any {
			return domain{kinds: numberKinds}
		} else if arg.kinds == newKindSet(value.Duration) {
			arg.isApproximate = true
			return arg
		}
	}
	return getTypeDomain(resultType)
}

// isFullyTyped reports whether a domain could add nothing to t.
func isFullyTyped(t value.Type) bool {
	return t.Kind <= value.Float || t.Kind == value.String || t.Kind == value.Bytes || t.Kind == value.Date ||
		t.Kind == value.Decimal && t.Arrow != nil
}

func (in *domainInference) inferExpr(e *ir.Expr) domain {
	if in.stepCount++; in.stepCount > maxInferenceSteps {
		return unknownDomain
	}
	if isFullyTyped(e.Type) && e.Op != ir.Const && e.Op != ir.Param && e.Op != ir.Read {
		return getTypeDomain(e.Type)
	}
	d := in.inferOperation(e)
	d.kinds &= newKindSet(e.Type.Kind)
	return d
}

func (in *domainInference) inferUnion(exprs []*ir.Expr) (d domain) {
	for _, e := range exprs {
		d = d.union(in.inferExpr(e))
	}
	return d
}

var arithmeticOperators = map[ir.Op]byte{ir.Add: '+', ir.Subtract: '-', ir.Multiply: '*', ir.Divide: '/', ir.Modulo: '%', ir.Power: '^'}

func (in *domainInference) inferOperation(e *ir.Expr) domain {
	switch e.Op {
	case ir.Const:
		return getValueDomain(e.Value)
	case ir.Param:
		if _, ok := in.paramDomains[e.Index]; !ok {
			in.paramDomains[e.Index] = getValueDomain(in.params[in.query.Params[e.Index]])
		}
		return in.paramDomains[e.Index]
	case ir.Read:
		return in.getVariable(e.Var)
	case ir.Property:
		return in.inferProperty(e)
	case ir.Item:
		container := in.inferExpr(e.Args[0])
		return container.getItems().union(container.unionFields())
	case ir.Cast, ir.Range, ir.Negate:
		return in.inferUnion(e.Args[:1])
	case ir.Coalesce:
		return in.inferUnion(e.Args)
	case ir.Case:
		d := in.inferUnion(e.Args[len(e.Args)-1:])
		for i := 1; i < len(e.Args); i += 2 {
			d = d.union(in.inferExpr(e.Args[i]))
		}
		return d
	case ir.Bind:
		in.variables[e.Var] = in.inferExpr(e.Args[0])
		return in.inferExpr(e.Args[1])
	case ir.MakeList:
		return listDomainOf(in.inferUnion(e.Args))
	case ir.MakeMap:
		d := domain{kinds: newKindSet(value.Map), fields: make(map[string]*domain, len(e.Names))}
		for i, name := range e.Names {
			d.fields[name] = new(in.inferExpr(e.Args[i]))
		}
		return d
	case ir.Comprehension:
		in.variables[e.Var] = in.inferExpr(e.Args[0]).getItems()
		return listDomainOf(in.inferUnion(e.Args[2:]))
	case ir.Reduce:
		return in.inferReduce(e)
	case ir.Collect:
		in.inferBody(e.Body)
		return listDomainOf(in.getVariable(e.Body.Out[0]))
	case ir.Apply:
		return in.inferFunction(e)
	}
	if operator, ok := arithmeticOperators[e.Op]; ok {
		return inferArithmetic(operator, in.inferExpr(e.Args[0]), in.inferExpr(e.Args[1]))
	}
	return getTypeDomain(e.Type)
}

func (in *domainInference) inferProperty(e *ir.Expr) (d domain) {
	ownerType := e.Args[0].Type
	if ownerType.Kind != value.Node && ownerType.Kind != value.Rel {
		if owner := in.inferExpr(e.Args[0]); owner.kinds&^newKindSet(value.Map) == 0 && !owner.unknown {
			return owner.getField(e.Name)
		}
		return getTypeDomain(e.Type)
	}
	for _, table := range ownerType.Tables {
		columnType, _ := in.snapshot.PropertyType(value.Type{Kind: ownerType.Kind, Tables: value.Tables{table}}, e.Name)
		d = d.union(getTypeDomain(columnType))
	}
	return d
}

// inferReduce iterates the accumulator's domain to a fixed point. One that keeps growing, such as a product of decimals, is unknown.
func (in *domainInference) inferReduce(e *ir.Expr) domain {
	const maxIterations = 4
	in.variables[e.Var] = in.inferExpr(e.Args[0]).getItems()
	accumulator := in.inferUnion(e.Args[1:2])
	for range maxIterations {
		in.variables[e.Acc] = accumulator
		next := accumulator.union(in.inferExpr(e.Args[2]))
		if next.equal(accumulator) {
			return accumulator
		}
		accumulator = next
	}
	return unknownDomain
}

func inferArithmetic(operator byte, left, right domain) domain {
	d := left.union(right)
	d.kinds, d.items, d.fields = 0, nil, nil
	for leftKind := range value.Any {
		for rightKind := range value.Any {
			if !left.kinds.contains(leftKind) || !right.kinds.contains(rightKind) {
				continue
			}
			if operator == '+' && (leftKind == value.List || rightKind == value.List) {
				d.kinds |= newKindSet(value.List)
			} else if t, ok := value.ArithmeticType(operator, newScalarType(leftKind), newScalarType(rightKind)); ok {
				d.kinds |= newKindSet(t.Kind)
			}
		}
	}
	if d.kinds.contains(value.List) {
		d.items = new(left.unwind().union(right.unwind()))
	}
	if operator == '*' {
		d.scale = min(left.scale+right.scale, decimal256.MaxPrecision)
	}
	if !d.kinds.contains(value.Decimal) {
		d.scale = 0
	}
	if d.kinds.contains(value.Duration) && (operator == '*' || operator == '/') {
		d.isApproximate = true
	}
	return d
}

func newScalarType(kind value.Kind) value.Type { return value.Type{Kind: kind, Elem: &value.Type{}} }

func (in *domainInference) inferFunction(e *ir.Expr) domain {
	switch name := strings.ToLower(e.Func.Name); {
	case name == "head" || name == "last":
		return in.inferExpr(e.Args[0]).getItems()
	case name == "tail" || name == "reverse" || name == "nullif" || name == "abs" || name == "properties":
		return in.inferUnion(e.Args[:1])
	case name == "coalesce" || name == "mergemaps":
		return in.inferUnion(e.Args)
	case e.Type.Arrow == nil && e.Type.Kind >= value.LocalTime && e.Type.Kind <= value.Duration:
		return in.inferTemporalFunction(e, name)
	}
	return getTypeDomain(e.Type)
}

func (in *domainInference) inferTemporalFunction(e *ir.Expr, name string) domain {
	kind := e.Type.Kind
	args := make([]domain, len(e.Args))
	var inputs domain
	for i, arg := range e.Args {
		args[i] = in.inferExpr(arg)
		inputs = inputs.union(args[i])
	}
	_, method, _ := strings.Cut(name, ".")
	if method == "" && len(args) == 1 {
		if v, ok := evaluateConstructor(kind, args[0].constant); ok {
			return getValueDomain(v)
		}
	}
	// The last argument may be a map of components, some of which are temporal values.
	var components domain
	if inputs.kinds.contains(value.Map) {
		components = args[len(args)-1]
		inputs = inputs.union(components.unionFields())
	}
	hasComponent := func(prefix string) bool {
		for name := range components.fields {
			if strings.HasPrefix(strings.ToLower(name), prefix) {
				return true
			}
		}
		return false
	}
	d := domain{
		kinds: newKindSet(kind), unknown: inputs.unknown, zone: inputs.zone, exceedsNanos: inputs.exceedsNanos,
		hasNanoseconds: inputs.hasNanoseconds && method != "truncate" || hasComponent("nanosecond"),
		isApproximate:  inputs.isApproximate || inputs.kinds.contains(value.Float),
	}
	zoneName := components.getField("timezone")
	switch method {
	case "":
		d.isApproximate = d.isApproximate || len(args) == 0 || len(components.fields) == 1 && hasComponent("timezone")
		d.hasMonths = inputs.hasMonths || inputs.kinds.contains(value.String) ||
			hasComponent("month") || hasComponent("quarter") || hasComponent("year")
	case "statement", "transaction", "realtime":
		if d.isApproximate = true; len(args) > 0 {
			zoneName = args[0]
		}
	case "fromepoch":
		d.hasNanoseconds = len(args) > 1
	case "between", "inmonths":
		d.hasMonths = true
	}
	switch {
	case kind != value.DateTime:
		d.zone = ""
	case zoneName.kinds != 0:
		d.zone = resolveZone(zoneName.constant)
	case d.zone == "" || method == "" && args[0].kinds.contains(value.String):
		d.zone = "UTC"
	}
	return d
}

// evaluateConstructor returns the result of a temporal constructor, unless its input is not constant or it reads the clock.
func evaluateConstructor(kind value.Kind, input value.Value) (v value.Value, ok bool) {
	var err error
	switch {
	case input.Kind() == value.String:
		v, err = value.ParseTemporal(kind, input.Str())
	case input.Kind() == value.Map && kind == value.Duration:
		v, err = temporal.BuildDuration(input)
	case input.Kind() == value.Map && !input.Get("year").IsNull():
		v, err = temporal.Build(kind, input, time.Unix(0, 0))
	}
	return v, err == nil && !v.IsNull()
}

// resolveZone returns the Arrow time zone for a timezone argument, or UTC if the argument is not constant.
func resolveZone(name value.Value) string {
	if name.Kind() == value.String {
		if location, err := value.Zone(name.Str()); err == nil {
			return formatArrowZone(value.OfDateTime(time.Unix(0, 0).In(location)))
		}
	}
	return "UTC"
}
