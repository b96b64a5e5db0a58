package textindex

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/clipperhouse/uax29/v2/words"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func buildField(analyzer Analyzer, texts ...string) *Field {
	b := must.Get(NewBuilder(analyzer, len(texts), 3, nil, "test"))
	for document, text := range texts {
		must.Get(0, b.Add(document%3, document, text))
	}
	return must.Get(b.Finish(context.Background(), nil))
}

var sampleIndex = &Index{Names: []string{"body", "title"}, Fields: []*Field{
	buildField(English, "The quick brown fox jumps.", "Foxes are jumping over the dog's bed", "", "Brown, quick: ÉCLAIR 東京", "ha ha ha"),
	buildField(English, "animals", "dogs", "fox", "food", ""),
}}

func TestQuerySyntax(t *testing.T) {
	for query, expected := range map[string]string{
		"fox": "012", "body:fox": "01", "title:(fox dog)": "12", "jump AND dog": "1", "fox NOT dog": "02", "+quick -fox": "3",
		"NOT fox": "", `"quick brown"`: "0", `"quick brown"~2`: "03", `"quick fox"~1`: "0", `"jumping over a dog"`: "1", `"quick cat"`: "",
		`"ha ha"`: "4", `"ha ha ha ha"~9`: "", "qui*": "03", "b?d": "1", "*:*": "01234", "quikc~1": "03", "éclair": "3", "東": "3",
		"the AND brown": "03", "the": "", "(dog || food) && brown": "3", "bed - food": "13", `fox\:bed`: "", "cat AND fox": "", "fox^0": "012",
	} {
		var documents []string
		for _, hit := range must.Get(sampleIndex.Search(t.Context(), nil, query, math.MaxInt)) {
			documents = append(documents, fmt.Sprint(hit.Document))
		}
		slices.Sort(documents)
		must.Equal(t, query, strings.Join(documents, ""), expected)
	}
	for query, expected := range map[string]string{
		"": "character 1: expected a word", "fox AND": "character 8: expected a word", "(fox": "expected )", `é "fox`: "character 7",
		"fox)": "character 4: unexpected ')'", "AND fox": "found an operator", "name:fox": `no property "name"`, "[a TO b]": "not supported",
		"fox^": "expected a boost", `fox\`: "after the backslash", strings.Repeat("(", 100): "nest", strings.Repeat("a ", 2000): "1024",
	} {
		if _, err := sampleIndex.Search(t.Context(), nil, query, 1); !errors.Is(err, errs.Argument) || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.20q: got %v, expected %q", query, err, expected)
		}
	}
}

func generateTexts(random *rand.Rand, count, maxLength int) []string {
	texts := make([]string, count)
	for i := range texts {
		for range 1 + random.IntN(maxLength) {
			texts[i] += fmt.Sprint("w", int(math.Exp(random.Float64()*6)), " ")
		}
	}
	return texts
}

func TestTopHitsMatchNaiveBM25(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	texts := generateTexts(random, 7000, 12)
	index := &Index{Names: []string{"text"}, Fields: []*Field{buildField(NoStopWords, texts...)}}
	averageLength := float64(strings.Count(strings.Join(texts, ""), " ")) / float64(len(texts))
	for _, query := range generateTexts(random, 30, 6) {
		scores := make([]float64, len(texts))
		for word := range strings.FieldsSeq(query) {
			impacts := map[int]float64{}
			for i, text := range texts {
				if frequency := float64(strings.Count(text, word+" ")); frequency > 0 {
					impacts[i] = frequency / (frequency + 1.2*(0.25+0.75*float64(strings.Count(text, " "))/averageLength))
				}
			}
			for i, impact := range impacts {
				scores[i] += impact * math.Log(1+(float64(len(texts)-len(impacts))+0.5)/(float64(len(impacts))+0.5))
			}
		}
		all := must.Get(index.Search(t.Context(), nil, query, math.MaxInt))
		for _, hit := range all {
			scores[hit.Document] = math.Abs(scores[hit.Document] - hit.Score)
		}
		if slices.Max(scores) > 1e-5 {
			t.Fatalf("%q: a score differs by %v", query, slices.Max(scores))
		}
		for _, limit := range []int{1, 10} {
			must.Equal(t, query, must.Get(index.Search(t.Context(), nil, query, limit)), all[:min(limit, len(all))])
		}
	}
}

func TestCopiedDocumentsEqualARebuild(t *testing.T) {
	previous := buildField(English, "deleted words", "the running dogs", "generously kept")
	b := must.Get(NewBuilder(English, 3, 2, nil, "test"))
	b.Copy(previous, 1, 0, 2)
	must.Succeed(t, b.Add(1, 2, "a dog runs away"))
	must.Equal(t, "field", must.Get(b.Finish(t.Context(), nil)), buildField(English, "the running dogs", "generously kept", "a dog runs away"))
}

func FuzzSearch(f *testing.F) {
	for _, seed := range []string{`title:fox^2 AND ("quick brown"~1 -b*d) dgo~`, "It's 3.14, a_b x_ (U.S.A.) naïve\ttab. e-mail"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := sampleIndex.Search(t.Context(), nil, text, 2); errors.Is(err, errs.Internal) {
			t.Fatal(err)
		}
		var actual, expected []string
		splitWords(text, new([]byte), func(word []byte) { actual = append(actual, string(word)) })
		for chunk := range strings.FieldsFuncSeq(text, func(c rune) bool { return c <= ' ' }) {
			for segments := words.FromString(chunk); segments.Next(); {
				if strings.ContainsFunc(segments.Value(), isWordRune) {
					expected = append(expected, strings.ToLower(segments.Value()))
				}
			}
		}
		must.Equal(t, "words", actual, expected)
	})
}
