package servers

import (
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

type bearerTransport struct{ http.RoundTripper }

func (b bearerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+password)
	return b.RoundTripper.RoundTrip(request)
}

func TestMCPToolsOverHTTP(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t))
	transport := &mcp.StreamableClientTransport{Endpoint: s.httpURL + "/mcp",
		HTTPClient: &http.Client{Transport: bearerTransport{s.client.Transport}}}
	session := must.Get(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
	defer session.Close()
	callTool := func(name string, arguments entries) (text string, isError bool) {
		result := must.Get(session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments}))
		return result.Content[0].(*mcp.TextContent).Text, result.IsError
	}
	schema, _ := callTool("get_schema", nil)
	checkContains(t, schema, "(:Person)-[:KNOWS")

	const withEmbedding = "WITH {name: 'a', vector: [x IN range(1, 40) | 0.5]} AS m "
	for query, expected := range map[string]string{
		"RETURN $big AS x": `{"columns":["x"],"rows":[[9007199254740993]]}`,
		endlessQuery:       "more rows than these 10",
		"UNWIND [1, 2] AS x RETURN range(1, 400)":         "more rows than these 1:",
		"WITH $m AS m RETURN m ORDER BY m.vector[0]":      `[[{"name":"a"}]],"notices":["the embedding vector is omitted`,
		withEmbedding + "RETURN m.vector":                 "[[[0.5,0.5,",
		"WITH $m AS m RETURN m {.vector}":                 `{"vector":[0.5,`,
		"MATCH (p:Person) WHERE p.id = 'x' RETURN p.name": `"notices":["INTEGER`,
		"MATCH (p:Persn) RETURN p":                        "error: did you mean Person?",
		"CREATE ()":                                       "error: use only reading clauses",
	} {
		vector := make([]float64, 40)
		for i := range vector {
			vector[i] = 0.5
		}
		text, isError := callTool("read_cypher",
			entries{"query": query, "params": entries{"big": 1<<53 + 1, "m": entries{"name": "a", "vector": vector}}})
		expected, isErrorExpected := strings.CutPrefix(expected, "error: ")
		if checkContains(t, text, expected); isError != isErrorExpected {
			t.Errorf("%s: IsError is %v", query, isError)
		}
	}
}
