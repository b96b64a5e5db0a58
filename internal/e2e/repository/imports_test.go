// Package repository checks the repository's own structure and documentation. It has only tests.
package repository

import (
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

const module = "github.com/quivergraph/quiver"

// groups lists every package, lowest group first. Outside tests, a package imports only its own group and earlier ones.
var groups = []struct{ directory, packages string }{
	{"internal/base", "errs budget alloc parallel clockcache simd suggest testknobs"},
	{"internal/types", "value temporal vector"},
	{"internal/storage", "."},
	{"internal/format", "segment arrowext arrowconv jsonenc strictyaml csvfile ipcfile parquetfile parquetwriter " +
		"lance lance/codec lance/datafile lance/wire lakehouse delta iceberg jsonlfile"},
	{"internal/compute", "hashtable sorter aggregate regex function algorithm textindex vectorindex"},
	{"internal/source", "."},
	{"internal/graph", ". csr keyindex indexfile projection"},
	{"internal/query", "syntax procedure ir analyze expr plan optimize arrowresult exec plancache sparksql"},
	{".", "."},
	{"socialgraph", "."},
	{"internal/frontend", "output params infer report shell terminal atomicfile"},
	{"internal/server", ". service packstream bolt httpapi mcp explorer"},
	{".", "cmd/quiver python/native examples/rings"},
	{"internal/testkit", "alltypes enginetest lancedb must oracle propertygraph randcol s3test script suite"},
	{"internal/e2e", "differential limits queries repository servers sources tck"},
}

// listPackages maps each package that matches pattern to the import paths in the field of `go list`, such as Imports or Deps.
func listPackages(t *testing.T, pattern, field string) map[string][]string {
	t.Helper()
	command := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, pattern)
	command.Dir = suite.RepositoryPath(".")
	listing, err := command.Output()
	must.Succeed(t, err)
	imports := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		imports[fields[0]] = fields[1:]
	}
	return imports
}

func TestImportsFollowTheGroupOrder(t *testing.T) {
	groupIndexes := map[string]int{}
	for index, group := range groups {
		for name := range strings.FieldsSeq(group.packages) {
			groupIndexes[path.Join(module, group.directory, name)] = index
		}
	}
	for importer, imports := range listPackages(t, "./...", "Imports") {
		importerIndex, isListed := groupIndexes[importer]
		if !isListed {
			t.Errorf("%s is in no group; add it to groups and to docs/architecture.md", importer)
			continue
		}
		for _, imported := range imports {
			if groupIndexes[imported] > importerIndex {
				t.Errorf("%s imports %s, which is in a later group", importer, imported)
			}
		}
	}
}

func TestLibraryLinksNoCommandOrTestDependency(t *testing.T) {
	dependencies := listPackages(t, ".", "Deps")[module]
	if !slices.Contains(dependencies, module+"/internal/query/exec") {
		t.Fatalf("the listing lacks the executor: %s", dependencies)
	}
	forbidden := regexp.MustCompile(`^testing$|/testkit/|cobra|pflag|uniseg|readline|x/term|rapid|cucumber|datadriven|go-internal|grpc|` +
		`/internal/server|/internal/frontend|websocket|modelcontextprotocol|neo4j|VictoriaMetrics|/browser$|/pty$|vt10x`)
	for _, dependency := range dependencies {
		if forbidden.MatchString(dependency) {
			t.Errorf("the library links %s", dependency)
		}
	}
}
