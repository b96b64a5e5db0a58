package socialgraph

import (
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// table generates its rows subject by subject: one row for a node, or all of a person's relationships.
type table struct {
	name     string // the label or the type
	from, to string // a relationship table's labels
	columns  []arrow.Field
	subjects func(Options) int
	add      func(g *generator, subject int)
}

var (
	integer = arrow.PrimitiveTypes.Int64
	float   = arrow.PrimitiveTypes.Float64
	text    = arrow.BinaryTypes.LargeString
	ends    = []arrow.Field{{Name: "src", Type: integer}, {Name: "dst", Type: integer}}
)

func getPersonCount(o Options) int          { return o.People }
func newFixedCount(n int) func(Options) int { return func(Options) int { return n } }

var tables = []table{
	{name: "Person", subjects: getPersonCount, add: (*generator).appendPerson, columns: []arrow.Field{
		{Name: "id", Type: integer}, {Name: "name", Type: text}, {Name: "gender", Type: text},
		{Name: "birthday", Type: arrow.FixedWidthTypes.Date32}, {Name: "age", Type: integer},
		{Name: "isMarried", Type: arrow.FixedWidthTypes.Boolean},
	}},
	{name: "City", subjects: newFixedCount(cities), add: (*generator).appendCity, columns: []arrow.Field{
		{Name: "id", Type: integer}, {Name: "city", Type: text}, {Name: "state", Type: text}, {Name: "country", Type: text},
		{Name: "lat", Type: float}, {Name: "lng", Type: float}, {Name: "population", Type: arrow.PrimitiveTypes.Int32},
	}},
	{name: "State", subjects: newFixedCount(states),
		columns: []arrow.Field{{Name: "id", Type: integer}, {Name: "state", Type: text}, {Name: "country", Type: text}},
		add:     func(g *generator, i int) { g.appendNode(i, getStateName(i), countries[getCountry(i)].name) }},
	{name: "Country", subjects: newFixedCount(len(countries)),
		columns: []arrow.Field{{Name: "id", Type: integer}, {Name: "country", Type: text}},
		add:     func(g *generator, i int) { g.appendNode(i, countries[i].name) }},
	{name: "Interest", subjects: newFixedCount(len(interests)),
		columns: []arrow.Field{{Name: "id", Type: integer}, {Name: "interest", Type: text}},
		add:     func(g *generator, i int) { g.appendNode(i, interests[i]) }},
	{name: "FOLLOWS", from: "Person", to: "Person", columns: ends, subjects: getPersonCount, add: (*generator).appendFollowers},
	{name: "LIVES_IN", from: "Person", to: "City", columns: ends, subjects: getPersonCount, add: (*generator).appendResidence},
	{name: "HAS_INTEREST", from: "Person", to: "Interest", columns: ends, subjects: getPersonCount, add: (*generator).appendInterests},
	{name: "CITY_IN", from: "City", to: "State", columns: ends, subjects: newFixedCount(cities),
		add: func(g *generator, i int) { g.appendEdge(i, getState(i)) }},
	{name: "STATE_IN", from: "State", to: "Country", columns: ends, subjects: newFixedCount(states),
		add: func(g *generator, i int) { g.appendEdge(i, getCountry(i)) }},
}

func (t table) newSchema() *arrow.Schema { return arrow.NewSchema(t.columns, nil) }

const batchRows = 1 << 16

// generateBatches yields at least one batch, each with the number of subjects done. They are on Go's heap.
func (t table) generateBatches(o Options) iter.Seq2[arrow.RecordBatch, int] {
	return func(yield func(arrow.RecordBatch, int) bool) {
		g := &generator{
			Options: o,
			Rand:    rand.New(rand.NewPCG(o.Seed, uint64(crc32.ChecksumIEEE([]byte(t.name))))),
			rows:    array.NewRecordBuilder(memory.NewGoAllocator(), t.newSchema()),
		}
		for subject, n := 0, t.subjects(o); subject < n; subject++ {
			if g.rows.Field(0).Cap() == 0 {
				g.rows.Reserve(min(batchRows, 32*n)) // repeated doubling of the buffers is slow
			}
			t.add(g, subject)
			if full := g.rows.Field(0).Len() >= batchRows*3/4; (full || subject == n-1) && !yield(g.rows.NewRecordBatch(), subject+1) {
				return
			}
		}
	}
}

// generator appends rows. Indexes start at 0, and keys at 1.
type generator struct {
	Options
	*rand.Rand
	rows *array.RecordBuilder
}

func (g *generator) appendInteger(column, v int) {
	g.rows.Field(column).(*array.Int64Builder).Append(int64(v))
}

func (g *generator) appendEdge(from, to int) {
	g.appendInteger(0, from+1)
	g.appendInteger(1, to+1)
}

// appendNode starts the row of node i with its key and texts.
func (g *generator) appendNode(i int, texts ...string) {
	g.appendInteger(0, i+1)
	for c, s := range texts {
		g.rows.Field(1 + c).(*array.LargeStringBuilder).Append(s)
	}
}

func (g *generator) chooseWord(words []string) string { return words[g.IntN(len(words))] }

func (g *generator) appendPerson(i int) {
	const year = 2027 // ages are as of the day before this year
	name := g.chooseWord(givenStarts) + g.chooseWord(givenEnds) + " " + g.chooseWord(placeStarts) + g.chooseWord(familyEnds)
	g.appendNode(i, name, g.chooseWord([]string{"female", "male"}))
	age := 22 + g.IntN(36)
	birthday := time.Date(year-1-age, time.January, 1+g.IntN(365), 0, 0, 0, 0, time.UTC)
	g.rows.Field(3).(*array.Date32Builder).Append(arrow.Date32FromTime(birthday))
	g.appendInteger(4, age)
	g.rows.Field(5).(*array.BooleanBuilder).Append(g.IntN(70) < age)
}

func (g *generator) appendCity(i int) {
	country := countries[getCountry(getState(i))]
	g.appendNode(i, getCityName(i), getStateName(getState(i)), country.name)
	g.rows.Field(4).(*array.Float64Builder).Append(country.lat + 6*(g.Float64()-0.5))
	g.rows.Field(5).(*array.Float64Builder).Append(country.lng + 6*(g.Float64()-0.5))
	g.rows.Field(6).(*array.Int32Builder).Append(int32(9_000_000/(1+i/3) + g.IntN(1000)))
}

// appendResidence favours the first cities, which are the large ones.
func (g *generator) appendResidence(person int) {
	u := g.Float64()
	g.appendEdge(person, int(u*u*residenceCityCount))
}

func (g *generator) appendInterests(person int) {
	first := g.IntN(len(interests))
	g.sample(1+g.IntN(4), len(interests), func(i int) { g.appendEdge(person, (first+i)%len(interests)) })
}

// appendFollowers makes a few people hubs, who together receive over half of all follows.
func (g *generator) appendFollowers(person int) {
	mean := float64(g.Follows) / float64(g.People)
	hubMean, hubShare := min(110*mean, float64(g.People)/10), 0.55
	if hubMean < 4*mean {
		hubShare = 0 // too small a graph to have hubs
	}
	expected, u := mean*(1-hubShare)*2*g.Float64(), g.Float64()
	if g.Float64()*hubMean < hubShare*mean {
		expected += hubMean * (0.2 + 2.4*u*u)
	}
	others := g.People - 1
	g.sample(min(int(expected+g.Float64()), others), others, func(i int) { g.appendEdge((person+1+i)%g.People, person) })
}

// sample visits k distinct numbers below n, one from each of k equal intervals, and so needs no memory.
func (g *generator) sample(k, n int, visit func(int)) {
	for i := range k {
		from, to := i*n/k, (i+1)*n/k
		visit(from + g.IntN(to-from))
	}
}
