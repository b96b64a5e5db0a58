package servers

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/neo4j/neo4j-go-driver/v6/neo4j"
	driverconfig "github.com/neo4j/neo4j-go-driver/v6/neo4j/config"

	"github.com/quivergraph/quiver/internal/server"
	"github.com/quivergraph/quiver/internal/server/service"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func openDriver(t *testing.T, url string, configure ...func(*driverconfig.Config)) neo4j.Driver {
	configure = append(configure, func(config *driverconfig.Config) { config.SocketConnectTimeout = must.Timeout })
	driver := must.Get(neo4j.NewDriver(url, neo4j.BasicAuth("neo4j", password, ""), configure...))
	t.Cleanup(func() { driver.Close(t.Context()) })
	return driver
}

func executeQuery(t *testing.T, driver neo4j.Driver, query string, params entries) *neo4j.EagerResult {
	t.Helper()
	result, err := neo4j.ExecuteQuery(t.Context(), driver, query, params, neo4j.EagerResultTransformer)
	must.Succeed(t, err)
	return result
}

func TestGoDriverRoundTripsEveryType(t *testing.T) {
	driver := openDriver(t, "neo4j://"+startServer(t, enginetest.OpenPeople(t)).boltAddress)
	for _, literal := range []string{
		"null", "true", "-9223372036854775808", "1.5", "'é東😀'", "[1, 'a', [2.0]]", "{a: {b: 1}}", "range(1, 40000)",
		"date('1969-12-31')", "localtime('23:59:59.999999999')", "time('12:30-03:30')", "localdatetime('1500-01-01T00:00:00.5')",
		"datetime('2020-06-01T12:00+05:30')", "datetime('2020-10-25T02:30+01:00[Europe/Oslo]')", "duration('P1M-2DT3.5S')", "point({x: 1, y: 2})",
		"point({x: 1, y: 2, z: 3})", "point({longitude: 1, latitude: 2, height: 3})",
	} {
		received := executeQuery(t, driver, "RETURN "+literal, nil).Records[0].Values[0]
		check := executeQuery(t, driver, "RETURN coalesce([$v] = ["+literal+"], $v IS NULL)", entries{"v": received})
		must.Equal(t, fmt.Sprintf("%s, received as %.100v", literal, received), check.Records[0].Values[0], true)
	}
	values := executeQuery(t, driver, "RETURN $b, datetime('2020-06-01T12:00[Europe/Oslo]')", entries{"b": []byte{0, 1}}).Records[0].Values
	must.Equal(t, "bytes and a zone", fmt.Sprint(values), "[[0 1] 2020-06-01 12:00:00 +0200 CEST]")

	path := executeQuery(t, driver, "MATCH p = ({id: 2})<-[:KNOWS]-({id: 1}) RETURN p", nil).Records[0].Values[0].(neo4j.Path)
	must.Equal(t, "the path", []any{path.Nodes[0].Props["name"], path.Nodes[1].Labels, path.Relationships[0].StartElementId},
		[]any{"Bo", []string{"Person"}, "Person:1"})
}

func TestGoDriverReadsSummariesAndErrorCodes(t *testing.T) {
	driver := openDriver(t, "bolt://"+startServer(t, enginetest.OpenPeople(t)).boltAddress)
	const query = "MATCH (p:Person) RETURN p.name"
	explained, profiled := executeQuery(t, driver, "EXPLAIN "+query, nil), executeQuery(t, driver, "PROFILE "+query, nil)
	must.Equal(t, "EXPLAIN", []any{explained.Keys, len(explained.Records), explained.Summary.Plan().Operator()},
		[]any{[]string{"p.name"}, 0, "ProduceResults"})
	profiledRows, _ := profiled.Summary.QueryProfile().Children()[0].Rows()
	must.Equal(t, "PROFILE", profiledRows, int64(len(executeQuery(t, driver, query, nil).Records)))
	statuses := executeQuery(t, driver, "MATCH (p:Person) WHERE p.id = 'x' RETURN p", nil).Summary.GqlStatusObjects()
	checkContains(t, fmt.Sprint(statuses[len(statuses)-1].StatusDescription(), statuses[0].StatusDescription()), "STRING")

	session := driver.NewSession(t.Context(), neo4j.SessionConfig{})
	defer session.Close(t.Context())
	for query, code := range map[string]string{
		"RETURN": "SyntaxError", "RETURN $x": "ParameterMissing", lateErrorQuery: "ArithmeticError", "CALL no.such()": "ProcedureNotFound",
		"CREATE ()": "ForbiddenOnReadOnlyDatabase", silentQuery: "TransactionTimedOut",
	} {
		timeout := must.Timeout
		if query == silentQuery {
			timeout = 50 * time.Millisecond
		}
		result, err := session.Run(t.Context(), query, nil, neo4j.WithTxTimeout(timeout))
		if err == nil {
			_, err = result.Collect(t.Context())
		}
		checkContains(t, fmt.Sprint(err), code)
	}
}

func TestTransactionReadsOneSnapshot(t *testing.T) {
	path := must.WriteFile(t, filepath.Join(t.TempDir(), "n.csv"), "id\n1\n")
	s := startServer(t, enginetest.Open(t, newNodeConfig(path)))
	driver := openDriver(t, "bolt://"+s.boltAddress)
	session := driver.NewSession(t.Context(), neo4j.SessionConfig{FetchSize: 2})
	defer session.Close(t.Context())
	transaction := must.Get(session.BeginTransaction(t.Context()))
	unread := must.Get(transaction.Run(t.Context(), "UNWIND range(1, 9) AS x RETURN x", nil))
	must.WriteFile(t, path, "id\n1\n2\n")
	must.Succeed(t, s.Engine.Refresh(t.Context()))

	const query = "MATCH (n) RETURN count(n)"
	must.Equal(t, "inside", must.Get(must.Get(transaction.Run(t.Context(), query, nil)).Single(t.Context())).Values[0], int64(1))
	must.Equal(t, "outside", executeQuery(t, driver, query, nil).Records[0].Values[0], int64(2))
	must.Equal(t, "the interleaved result", len(must.Get(unread.Collect(t.Context()))), 9)
	must.Succeed(t, transaction.Commit(t.Context()))
}

func TestTLSServesBothPorts(t *testing.T) {
	certificateSource := httptest.NewTLSServer(nil) // its certificate is for 127.0.0.1
	certificateSource.Close()
	s := startServer(t, enginetest.OpenPeople(t), func(_ *service.Config, network *server.NetworkConfig) {
		network.TLS = &tls.Config{Certificates: certificateSource.TLS.Certificates}
	})
	roots := x509.NewCertPool()
	roots.AddCert(certificateSource.Certificate())
	driver := openDriver(t, "bolt+s://"+s.boltAddress, func(config *driverconfig.Config) { config.TlsConfig = &tls.Config{RootCAs: roots} })
	must.Equal(t, "Bolt", executeQuery(t, driver, "RETURN 1", nil).Records[0].Values[0], int64(1))
	s.client, s.httpURL = certificateSource.Client(), strings.Replace(s.httpURL, "http", "https", 1)
	checkContains(t, s.sendRequest(t, "GET", "/healthz", ""), "200")
}
