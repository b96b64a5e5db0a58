package servers

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

// runManualExample runs the client in docs/serve.md that pattern's first group matches, with this server's address in place of
// the default. It compares the output with the second group.
func runManualExample(t *testing.T, pattern, interpreter string) {
	s := startServer(t, enginetest.OpenPeople(t))
	example := regexp.MustCompile(pattern).FindStringSubmatch(must.ReadFile(t, suite.RepositoryPath("docs/serve.md")))
	if example == nil {
		t.Fatalf("docs/serve.md has no example that matches %s", pattern)
	}
	script := strings.NewReplacer("127.0.0.1:7687", s.boltAddress, "http://127.0.0.1:7474", s.httpURL).Replace(example[1])
	if script == example[1] {
		t.Fatalf("the example has no default address to replace:\n%s", script)
	}
	command := exec.CommandContext(t.Context(), interpreter, "-c", script)
	command.Env, command.Stderr = append(os.Environ(), "QUIVER_PASSWORD="+password, "no_proxy=127.0.0.1"), os.Stderr
	output, err := command.Output()
	must.Succeed(t, err)
	must.Equal(t, "the output", strings.TrimSpace(string(output)), example[2])
}

func TestManualDriverExample(t *testing.T) {
	runManualExample(t, "(?s)```python\n(.*?)  # ([^\n]*)\n```", findPythonDriver(t))
}

func TestManualQueryAPIExample(t *testing.T) {
	requireProgram(t, "curl", "curl", "--version")
	runManualExample(t, "(?s)```console\n\\$ (curl .*?)\n([^\n]*)\n```", "sh")
}
