//go:build cgo

package main

// #include "native.h"
import "C"

import (
	"context"
	"encoding/json"

	"github.com/quivergraph/quiver"
)

// quiver_to_sql replies with a query's Spark SQL. tables is a JSON object of the Spark names of the graph's tables.
//
//export quiver_to_sql
func quiver_to_sql(out *C.QuiverCall, id C.int64_t, request *C.char, size C.size_t, tables *C.char, checks C.int) C.int {
	q, tablesJSON := query{engine: id, encoded: copyText(request, size)}, C.GoString(tables)
	return startCall(out, 1, func(ctx context.Context, _ chan<- reply) reply {
		return q.run(ctx, func(ctx context.Context, e *engine, text string, params quiver.Params) reply {
			var sqlNames map[string]string
			if err := json.Unmarshal([]byte(tablesJSON), &sqlNames); err != nil {
				return reply{err: &quiver.Error{Kind: quiver.ErrConfig, Message: "tables must map names to strings: " + err.Error()}}
			}
			options := []quiver.SQLOption{quiver.WithSQLChecks(checks != 0)}
			for name, sqlName := range sqlNames {
				options = append(options, quiver.WithSQLTable(name, sqlName))
			}
			sql, err := e.SQL(ctx, text, params, options...)
			return reply{value: sql, err: err}
		})
	})
}
