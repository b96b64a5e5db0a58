package servers

import (
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

const queryPath, typedJSON = "/db/neo4j/query/v2", "application/vnd.neo4j.query"

func encodeStatement(query string) string {
	return string(must.Get(json.Marshal(entries{"statement": query})))
}

func TestQueryAPI(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t))
	for body, expected := range map[string]string{
		`{"statement": "RETURN $x AS x, 1.0 AS y", "parameters": {"x": 9007199254740993}}`: `202 {"data":{"fields":["x","y"],` +
			`"values":[[9007199254740993,1.0]]},"bookmarks":[]}`,
		`{"statement": "UNWIND [1, 2] AS x RETURN x", "maxRows": 1}`: `[[1]]},"bookmarks":[],"truncated":true}`,
		`{"statement": "` + silentQuery +
			`", "maxExecutionTime": 0.05}`: `400 {"errors":[{"code":"Neo.ClientError.Transaction.TransactionTimedOut"`,
		encodeStatement("MATCH p = ({id: 1})-->({id: 2}) RETURN p"): `"startNodeElementId":"Person:1","endNodeElementId":"Person:2"`,
		encodeStatement("RETURN 1 +"):                               `"line":1,"column":11`,
		encodeStatement(lateErrorQuery):                             `"errors":[{"code":"Neo.ClientError.Statement.ArithmeticError"`,
		encodeStatement("EXPLAIN RETURN 1 AS x"):                    `{"fields":["x"],"values":[]}`,
		encodeStatement("PROFILE RETURN 1"):                         `"profiledQueryPlan":{`,
		encodeStatement(strings.Repeat(" ", 1<<20)):                 "exceeds the limit of 1048576 bytes",
		"[": "400",
	} {
		response := s.sendRequest(t, "POST", queryPath, body)
		if checkContains(t, response, expected); !json.Valid([]byte(response[4:])) {
			t.Errorf("invalid JSON: %.300s", response)
		}
	}
	checkContains(t, s.sendRequest(t, "POST", "/db/other/query/v2", "{}"), "404", "DatabaseNotFound")
}

func TestTypedJSONRoundTrips(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t))
	for _, typed := range []string{
		`{"$type":"Integer","_value":"9007199254740993"}`, `{"$type":"Float","_value":"NaN"}`, `{"$type":"Base64","_value":"AAE="}`,
		`{"$type":"List","_value":[{"$type":"Null","_value":null},{"$type":"Map","_value":{"a":{"$type":"Boolean","_value":true}}}]}`,
		`{"$type":"ZonedDateTime","_value":"2020-06-01T12:00+02:00[Europe/Oslo]"}`, `{"$type":"Duration","_value":"P1M"}`,
		`{"$type":"Point","_value":"SRID=4326;POINT (10.5 59.9)"}`,
	} {
		body := `{"statement": "RETURN $x", "parameters": {"x": ` + typed + `}}`
		checkContains(t, s.sendRequest(t, "POST", queryPath, body, "Accept", typedJSON, "Content-Type", typedJSON), "[["+typed+"]]")
	}
}

func TestArrowStreamEndsWithAnErrorIfTheQueryFails(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t))
	for query, isComplete := range map[string]bool{"UNWIND range(1, 9000) AS x RETURN x": true, lateErrorQuery: false} {
		request := s.newRequest(t.Context(), "POST", queryPath, encodeStatement(query), "Accept", "application/vnd.apache.arrow.stream")
		response := must.Get(s.client.Do(request))
		reader, rowCount := must.Get(ipc.NewReader(response.Body)), int64(0)
		for reader.Next() {
			rowCount += reader.RecordBatch().NumRows()
		}
		if response.Body.Close(); (reader.Err() == nil) != isComplete || isComplete && rowCount != 9000 {
			t.Errorf("%s: %d rows, and the error %v", query, rowCount, reader.Err())
		}
	}
}

func TestHTTPTransactionAndPeriodicRefresh(t *testing.T) {
	path := must.WriteFile(t, filepath.Join(t.TempDir(), "n.csv"), "id\n1\n")
	s := startServer(t, enginetest.Open(t, newNodeConfig(path)))
	go s.RefreshPeriodically(t.Context(), time.Millisecond)
	count := encodeStatement("MATCH (n) RETURN count(n)")
	transactionPath := queryPath + "/tx/" +
		regexp.MustCompile(`"id":"(\w+)"`).FindStringSubmatch(s.sendRequest(t, "POST", queryPath+"/tx", ""))[1]

	replaceFile(t, path, "id\n1\n2\n")
	must.WaitUntil(t, "the refresh is visible", func() bool { return strings.Contains(s.sendRequest(t, "POST", queryPath, count), "[[2]]") })
	checkContains(t, s.sendRequest(t, "POST", transactionPath, count), "[[1]]", `"transaction"`)
	checkContains(t, s.sendRequest(t, "POST", transactionPath+"/commit", ""), "202")
	checkContains(t, s.sendRequest(t, "DELETE", transactionPath, ""), "404")

	replaceFile(t, path, "other\n1\n")
	must.WaitUntil(t, "a refresh fails", func() bool {
		return !strings.Contains(s.sendRequest(t, "GET", "/metrics", ""), "quiver_refresh_failures_total 0")
	})
	checkContains(t, s.sendRequest(t, "POST", queryPath, count), "[[2]]")
}

func TestHTTPDisconnectCancelsTheQuery(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t))
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = s.client.Do(s.newRequest(ctx, "POST", queryPath, encodeStatement(silentQuery))) }()
	s.waitForMetric(t, "quiver_queries_running", 1)
	cancel()
	s.waitForMetric(t, "quiver_query_failures_total", 1)
}

func TestHTTPGuards(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t))
	loginToken := "Bearer " + s.NewLoginToken()
	for _, test := range []struct{ method, path, header, value, expected string }{
		{"GET", "/healthz", "Authorization", "", "200"},
		{"GET", "/", "Authorization", "", "200 <!doctype"},
		{"GET", "/metrics", "Authorization", "", "401"},
		{"GET", "/schema", "Authorization", "Bearer ", "401"},
		{"POST", "/mcp", "Authorization", "Bearer wrong", "401"},
		{"POST", queryPath, "Authorization", "Basic bmVvNGo6", "401"},
		{"GET", "/schema", "Authorization", "Bearer " + password, "200"},
		{"POST", "/session", "Authorization", loginToken, s.SessionToken()},
		{"POST", "/session", "Authorization", loginToken, "401"},
		{"GET", "/schema", "Origin", s.httpURL, "200"},
		{"GET", "/schema", "Origin", "http://127.0.0.1:1", "403"},
		{"GET", "/schema", "Origin", "null", "403"},
		{"GET", "/schema", "Host", "localhost:7474", "200"},
		{"GET", "/", "Host", "rebound.example:7474", "--allow-host"},
	} {
		checkContains(t, s.sendRequest(t, test.method, test.path, "", test.header, test.value), test.expected)
	}
}
