package servers

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
	"github.com/quivergraph/quiver/socialgraph"
)

var screenshotDirectory = flag.String("screenshots", "", "an absolute directory in which the explorer's test saves screenshots")

// requireProgram skips the test, or fails it in CI, unless the probe command succeeds.
func requireProgram(t *testing.T, description, program string, arguments ...string) {
	if exec.Command(program, arguments...).Run() != nil {
		suite.Missing(t, description+", which .ci/run installs")
	}
}

// findPythonDriver returns a Python interpreter that has Neo4j's driver.
func findPythonDriver(t *testing.T) string {
	interpreter := cmp.Or(os.Getenv("QUIVER_DRIVER_PYTHON"), "python")
	requireProgram(t, "Neo4j's Python driver", interpreter, "-c", "import neo4j")
	return interpreter
}

// runClient runs a script in testdata that asserts on the server's responses.
func runClient(t *testing.T, s *testServer, interpreter, script string, environment ...string) {
	command := exec.CommandContext(t.Context(), interpreter, "testdata/"+script)
	command.Env = append(os.Environ(), "BOLT_ADDRESS="+s.boltAddress, "HTTP_URL="+s.httpURL, "PASSWORD="+password)
	command.Env = append(command.Env, environment...)
	output, err := command.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Error(err)
	}
}

func TestJavaScriptDriverAndLangChain(t *testing.T) {
	requireProgram(t, "Neo4j's JavaScript driver", "node", "-e", "require.resolve('neo4j-driver')")
	runClient(t, startServer(t, enginetest.OpenPeople(t)), "node", "driver_client.cjs")
}

func TestPythonDriver(t *testing.T) {
	runClient(t, startServer(t, enginetest.OpenPeople(t)), findPythonDriver(t), "driver_client.py")
}

func TestExplorerInChromium(t *testing.T) {
	if testing.Short() {
		t.Skip("the page runs nothing that is concurrent in the server")
	}
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		suite.Missing(t, "chromium")
	}
	requireProgram(t, "Playwright", "node", "-e", "require.resolve('playwright-core')")
	s := startServer(t, enginetest.Open(t, must.Get(socialgraph.Config(socialgraph.Options{People: 5000}))))
	runClient(t, s, "node", "explorer_client.cjs",
		"CHROMIUM="+chromium, "SCREENSHOTS="+*screenshotDirectory, "LOGIN_TOKEN="+s.NewLoginToken())
}
