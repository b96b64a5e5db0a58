// Command rings is an HTTP service that finds money which comes back to the account that sent it.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net/http"
	"strconv"
	"time"

	"github.com/quivergraph/quiver"
)

const ringsQuery = `
MATCH ring = (first:Account {number: $account})-[transfers:TRANSFER*2..5]->(first)
WHERE all(i IN range(1, size(transfers) - 1) WHERE transfers[i - 1].at < transfers[i].at)
RETURN {accounts: [a IN nodes(ring) | a.number], transfers: [t IN transfers | t {.at, .amount}]} AS found
ORDER BY transfers[0].at, size(transfers)
LIMIT 100`

// openEngine reads the Parquet files under a directory as transfers. The accounts are the numbers found in them.
func openEngine(ctx context.Context, directory string) (*quiver.Engine, error) {
	return quiver.Open(ctx, quiver.Config{
		Nodes: []quiver.NodeTable{{Labels: []string{"Account"}, Key: "number"}},
		Relationships: []quiver.RelationshipTable{{
			Type:   "TRANSFER",
			Source: quiver.Source{Path: directory},
			From:   quiver.Endpoint{Label: "Account", Column: "payer"},
			To:     quiver.Endpoint{Label: "Account", Column: "payee"},
		}},
	})
}

// findRings returns a JSON array of the earliest rings that start at an account.
func findRings(ctx context.Context, engine *quiver.Engine, account int64) ([]byte, error) {
	result, err := engine.Query(ctx, ringsQuery, quiver.Params{"account": account})
	if err != nil {
		return nil, err
	}
	var rings []any
	for row, err := range result.Rows() {
		if err != nil {
			return nil, err
		}
		rings = append(rings, row[0])
	}
	return quiver.AppendJSON(nil, rings)
}

// newHandler answers from one engine. A query stops after timeout, or when its client disconnects.
func newHandler(engine *quiver.Engine, timeout time.Duration) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /rings/{account}", func(w http.ResponseWriter, r *http.Request) {
		account, err := strconv.ParseInt(r.PathValue("account"), 10, 64)
		if err != nil {
			http.Error(w, "an account must be an integer", http.StatusBadRequest)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		switch body, err := findRings(ctx, engine, account); {
		case errors.Is(err, quiver.ErrTimeout), errors.Is(err, quiver.ErrCanceled):
			http.Error(w, "the search took too long", http.StatusGatewayTimeout)
		case err != nil:
			log.Print(err)
			http.Error(w, "the search failed", http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body) // it fails only if the client has disconnected
		}
	})
	return mux
}

func main() {
	directory := flag.String("transfers", "transfers", "a directory of Parquet files with the columns payer, payee, at and amount")
	sample := flag.Int("sample", 0, "first write this many random transfers to the directory, which must not exist")
	address := flag.String("listen", "localhost:8080", "the address to serve on")
	timeout := flag.Duration("deadline", time.Second, "the timeout of a search")
	flag.Parse()
	if *sample > 0 {
		if err := writeTransfers(*directory, generateTransfers(*sample)); err != nil {
			log.Fatal(err)
		}
	}
	engine, err := openEngine(context.Background(), *directory)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("try http://%s/rings/7", *address)
	server := http.Server{Addr: *address, Handler: newHandler(engine, *timeout), ReadHeaderTimeout: 5 * time.Second}
	log.Fatal(server.ListenAndServe())
}
