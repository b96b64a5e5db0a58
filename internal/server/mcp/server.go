// Package mcp serves the Model Context Protocol: a tool for the schema, and a tool for read queries with bounded results.
package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/quivergraph/quiver/internal/frontend/report"
	"github.com/quivergraph/quiver/internal/server/service"
)

// Limits bound one result, which a model has to read.
type Limits struct{ MaxRows, MaxBytes int }

// Server has the tools.
type Server struct {
	service *service.Service
	limits  Limits
	server  *sdk.Server
}

const readCypherSchema = `{"type": "object", "required": ["query"], "properties": {
	"query": {"type": "string", "description": "A read-only Cypher query"},
	"params": {"type": "object", "description": "The values of the query's $parameters"}}}`

// NewServer returns a server that runs queries on s, and reports version to its clients.
func NewServer(s *service.Service, limits Limits, version string) *Server {
	m := &Server{service: s, limits: limits, server: sdk.NewServer(&sdk.Implementation{Name: "quiver", Version: version}, nil)}
	annotations := &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
	m.server.AddTool(&sdk.Tool{
		Name: "get_schema", Annotations: annotations, InputSchema: json.RawMessage(`{"type": "object"}`),
		Description: "Lists the graph's labels, relationship types with their directions, properties and search indexes. " +
			"Call it before writing a query.",
	}, m.wrapTool(m.getSchema))
	// The SDK's typed tools would round integer parameters past 2^53, so the arguments are decoded here.
	m.server.AddTool(&sdk.Tool{
		Name: "read_cypher", Annotations: annotations, InputSchema: json.RawMessage(readCypherSchema),
		Description: fmt.Sprintf("Runs a read-only Cypher query, and returns its columns and up to %d rows as JSON. "+
			"Aggregate, filter and use LIMIT in the query. Embeddings are omitted unless they are returned by name.", limits.MaxRows),
	}, m.wrapTool(m.readCypher))
	return m
}

// ServeStdio serves one client on standard input and output, until it disconnects or ctx is canceled.
func (m *Server) ServeStdio(ctx context.Context) error {
	return m.server.Run(ctx, &sdk.StdioTransport{})
}

// NewHTTPHandler returns a streamable HTTP handler. The caller authenticates requests and checks their Host and Origin.
func (m *Server) NewHTTPHandler() http.Handler {
	options := &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true}
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return m.server }, options)
}

// repairHints tell a model what to do about an error, by the last part of its status code.
var repairHints = map[string]string{
	"SyntaxError":                 "Correct the query at the marked position, and call read_cypher again.",
	"SemanticError":               "Names are case-sensitive; get_schema lists them.",
	"ParameterMissing":            "Pass each $parameter in params.",
	"ForbiddenOnReadOnlyDatabase": "The graph is read-only; use only reading clauses such as MATCH and RETURN.",
	"TransactionTimedOut":         "Start from a node's key, bound variable-length hops, or add filters.",
	"TransactionOutOfMemoryError": "Add filters or a LIMIT, or aggregate instead of collecting.",
}

// wrapTool returns a tool's failure as a result, which the model sees, rather than as a protocol error.
func (m *Server) wrapTool(tool func(ctx context.Context, arguments json.RawMessage) (string, error)) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		text, err := tool(ctx, request.Params.Arguments)
		if err != nil {
			failure := m.service.ConvertError(err)
			text = strings.TrimSpace(failure.Message + "\n" + repairHints[failure.Code[strings.LastIndex(failure.Code, ".")+1:]])
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: err != nil}, nil
	}
}

func (m *Server) getSchema(ctx context.Context, _ json.RawMessage) (string, error) {
	schema, err := m.service.Engine.Schema(ctx)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	writeSchema, err := report.GetSchemaWriter("prompt")
	if err == nil {
		err = writeSchema(&text, report.Graph{Schema: schema})
	}
	if text.Len() <= m.limits.MaxBytes {
		return text.String(), err
	}
	kept := text.String()[:m.limits.MaxBytes]
	return kept[:strings.LastIndexByte(kept, '\n')+1] +
		"The schema is truncated. CALL db.labels() and db.relationshipTypes() list the rest.", err
}
