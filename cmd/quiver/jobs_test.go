package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

// readJobBlocks returns the code blocks of a page in docs/jobs, by language.
func readJobBlocks(t *testing.T, page string) map[string][]string {
	blocks, text := map[string][]string{}, must.ReadFile(t, suite.RepositoryPath("docs/jobs/"+page))
	for _, match := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(text, -1) {
		blocks[match[1]] = append(blocks[match[1]], match[2])
	}
	return blocks
}

func TestFraudPageThroughRefreshAndRestart(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	deltaPython, driverPython := os.Getenv("QUIVER_DELTA_PYTHON"), os.Getenv("QUIVER_DRIVER_PYTHON")
	if deltaPython == "" || driverPython == "" {
		suite.Missing(t, "a Python with deltalake and one with neo4j, named by QUIVER_DELTA_PYTHON and QUIVER_DRIVER_PYTHON")
	}
	t.Setenv(passwordVariable, "password")
	blocks, directory := readJobBlocks(t, "fraud.md"), t.TempDir()
	createScript, clientScript, appendScript := blocks["python"][0], blocks["python"][1], blocks["python"][2]
	runProgram := func(program string, arguments ...string) string {
		command := exec.CommandContext(t.Context(), program, arguments...)
		command.Dir, command.Stderr = directory, os.Stderr
		output, err := command.Output()
		must.Succeed(t, err)
		return string(output)
	}
	runProgram(deltaPython, "-c", createScript)
	commands := regexp.MustCompile(`(?m)^quiver (.*)`).FindAllStringSubmatch(blocks["sh"][0], -1)
	for _, command := range commands[:len(commands)-1] {
		runProgram("quiver", strings.Fields(command[1])...)
	}
	serveArguments := commands[len(commands)-1][1] + " --refresh 20ms"
	server, printed := startServer(t, directory, serveArguments)
	runClient := func() string {
		address := strings.TrimPrefix(printed["Bolt"], "bolt://")
		if address == "" {
			t.Fatal("the server printed no Bolt address")
		}
		return runProgram(driverPython, "-c", strings.Replace(clientScript, "127.0.0.1:7687", address, 1))
	}
	stopServer := func() {
		must.Succeed(t, server.Process.Signal(syscall.SIGTERM))
		must.Succeed(t, server.Wait())
	}
	must.Equal(t, "the output before the append", runClient(), "")
	runProgram(deltaPython, "-c", appendScript)
	var output string
	must.WaitUntil(t, "a refresh finds the cycle", func() bool { output = runClient(); return output != "" })
	must.Equal(t, "the output after the refresh", output, blocks["text"][0])
	stopServer()
	// The append is logged once, and the refreshes that found no change are not logged.
	serverLog := fmt.Sprint(server.Stderr)
	if strings.Count(serverLog, "refreshed") != 1 || !strings.Contains(serverLog, "table=TRANSFERS rows=3 version=1") {
		t.Errorf("unexpected server log:\n%s", serverLog)
	}
	server, printed = startServer(t, directory, serveArguments)
	must.Equal(t, "the output after the restart", runClient(), blocks["text"][0])
	stopServer()
}

// TestRetrievalPageOverMCP runs the page's MCP part. The Python package's tests run the rest.
func TestRetrievalPageOverMCP(t *testing.T) {
	blocks := readJobBlocks(t, "retrieval.md")
	must.Equal(t, "the graph file", blocks["yaml"][0], must.ReadFile(t, suite.RepositoryPath("testdata/library/graph.yaml")))
	configText, paramsText, expected := blocks["json"][0], blocks["json"][1], blocks["json"][2]
	session := connectMCP(t, configText)
	callTool := func(name string, arguments map[string]any) string {
		return must.Get(session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})).Content[0].(*mcp.TextContent).Text
	}
	must.Equal(t, "the result",
		callTool("read_cypher", map[string]any{"query": blocks["cypher"][0], "params": json.RawMessage(paramsText)}), expected)

	// Each call that the schema suggests runs as it is written.
	calls := regexp.MustCompile(`CALL .*`).FindAllString(callTool("get_schema", nil), -1)
	must.Equal(t, "the number of suggested calls", len(calls), 2)
	for _, call := range calls {
		params := map[string]any{"text": "radium", "vector": []float64{1, 0, 1}}
		must.Equal(t, call, callTool("read_cypher", map[string]any{"query": call + " RETURN node.id LIMIT 1", "params": params}),
			`{"columns":["node.id"],"rows":[["c2"]]}`+"\n")
	}
	must.Succeed(t, session.Close())
}
