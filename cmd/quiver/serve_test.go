package main

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/quivergraph/quiver/internal/testkit/must"
)

// findManualExamples returns the first group of each match of pattern in docs/serve.md.
func findManualExamples(t *testing.T, pattern string) (examples []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(must.ReadFile(t, repositoryRoot+"/docs/serve.md"), -1) {
		examples = append(examples, match[1])
	}
	if len(examples) == 0 {
		t.Fatalf("docs/serve.md has no match of %s", pattern)
	}
	return examples
}

func TestServeManualNamesExistingFlags(t *testing.T) {
	flags := newServeCommand().Flags()
	for _, name := range findManualExamples(t, "`--([a-z-]+)") {
		if flags.Lookup(name) == nil {
			t.Errorf("quiver serve has no flag --%s", name)
		}
	}
}

// connectMCP starts the server that configText, a client's JSON configuration, names quiver.
func connectMCP(t *testing.T, configText string) *mcp.ClientSession {
	var config struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	must.Succeed(t, json.Unmarshal([]byte(configText), &config))
	transport := &mcp.CommandTransport{Command: exec.Command(config.MCPServers["quiver"].Command, config.MCPServers["quiver"].Args...)}
	transport.Command.Dir, transport.TerminateDuration = repositoryRoot, must.Timeout
	return must.Get(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
}

func TestMCPOnStandardInput(t *testing.T) {
	session := connectMCP(t, findManualExamples(t, "```json\n(.*)")[0])
	arguments := map[string]any{"query": "MATCH (p {id: $id}) RETURN p.name AS name", "params": map[string]any{"id": 2}}
	result := must.Get(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "read_cypher", Arguments: arguments}))
	must.Equal(t, "the result", result.Content[0].(*mcp.TextContent).Text, `{"columns":["name"],"rows":[["Bo"]]}`+"\n")
	must.Succeed(t, session.Close())
}

// startServer runs quiver with arguments in directory, on free ports. It returns the printed addresses and credentials by name.
func startServer(t *testing.T, directory, arguments string) (*exec.Cmd, map[string]string) {
	command := exec.CommandContext(t.Context(), "quiver", strings.Fields(arguments+" --open=false --bolt 127.0.0.1:0 --http 127.0.0.1:0")...)
	command.Dir, command.Stderr = directory, new(strings.Builder)
	lines, printed := bufio.NewScanner(must.Get(command.StdoutPipe())), map[string]string{}
	must.Succeed(t, command.Start())
	for printed["Password"] == "" && lines.Scan() {
		name, text, _ := strings.Cut(lines.Text(), ":")
		printed[name] = strings.TrimSpace(text)
	}
	return command, printed
}

func TestServePrintsItsPasswordAndStopsOnSIGTERM(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	t.Setenv(passwordVariable, "")
	for _, example := range findManualExamples(t, "(?m)^quiver (.*)") {
		command, printed := startServer(t, repositoryRoot, strings.Replace(example, "demo", "demo --people 50", 1))
		request := must.Get(http.NewRequest("POST", printed["Explorer"]+"db/neo4j/query/v2", strings.NewReader(`{"statement": "RETURN 1"}`)))
		request.SetBasicAuth(printed["User"], printed["Password"])
		response := must.Get(http.DefaultClient.Do(request))
		response.Body.Close()
		must.Equal(t, "the status", response.StatusCode, http.StatusAccepted)
		must.Succeed(t, command.Process.Signal(syscall.SIGTERM))
		must.Succeed(t, command.Wait())
	}
}
