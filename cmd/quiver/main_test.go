package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

const (
	repositoryRoot  = "../.."
	peopleDirectory = repositoryRoot + "/testdata/people"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"quiver": main}) }

// runScripts runs each script in a directory that holds copies of testdata/people, testdata/office and examples/shell.
func runScripts(t *testing.T, dir string) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			copyDirectory := func(dir string) error {
				return os.CopyFS(filepath.Join(env.WorkDir, dir), os.DirFS(filepath.Join(repositoryRoot, dir)))
			}
			// A reader who follows the manual drafts a graph file in the repository itself.
			copyWithoutGraphFile := func(dir string) error {
				return errors.Join(copyDirectory(dir), os.RemoveAll(filepath.Join(env.WorkDir, dir, "graph.yaml")))
			}
			return errors.Join(copyDirectory("testdata/people"), copyWithoutGraphFile("testdata/office"), copyWithoutGraphFile("examples/shell"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": expectExitStatus},
	})
}

// expectExitStatus implements the script command `exits STATUS COMMAND...`, which runs COMMAND and checks its exit status.
func expectExitStatus(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d", status)
	}
}

func TestScripts(t *testing.T) { runScripts(t, "testdata/script") }

// TestManual runs the transcripts in the pages about the command. Those of one page share a directory.
// A cypher block then runs on the graph that its page drafted, and the text block after it, if any, is the expected output.
func TestManual(t *testing.T) {
	dir := t.TempDir()
	for name, path := range map[string]string{
		"cli": "docs/cli.md", "example": "examples/shell/README.md", "start": "docs/getting-started.md", "job": "docs/jobs/communities.md",
	} {
		page, err := os.ReadFile(filepath.Join(repositoryRoot, path))
		if err != nil {
			t.Fatal(err)
		}
		var script, files string
		addTranscript := func(command, expected string) {
			file := fmt.Sprint("expected", len(files))
			if script += command + "\n"; expected != "" {
				script, files = script+"cmp stdout "+file+"\n", files+"-- "+file+" --\n"+expected
			}
		}
		for _, example := range regexp.MustCompile("(?m)^\\$ (quiver .*)\n((?:[^$`].*\n)*)").FindAllStringSubmatch(string(page), -1) {
			if !strings.HasPrefix(example[1], "quiver shell") {
				addTranscript(example[1], example[2])
				continue
			}
			inputPattern := regexp.MustCompile(`(?m)^quiver> (.*\n(?: {8}\S.*\n)*)`)
			files += "-- typed --\n"
			for _, entry := range inputPattern.FindAllStringSubmatch(example[2], -1) {
				files += entry[1]
			}
			addTranscript("stdin typed\n"+example[1], inputPattern.ReplaceAllString(example[2], ""))
		}
		for i, example := range regexp.MustCompile("(?s)```cypher\n(.*?)```\n(?:\n```text\n(.*?)```)?").FindAllStringSubmatch(string(page), -1) {
			graphDirectory := regexp.MustCompile(`quiver init (\S+)\n`).FindStringSubmatch(script)[1]
			files += fmt.Sprintf("-- query%d --\n%s", i, example[1])
			addTranscript(fmt.Sprintf("quiver query -g %s -f query%d", graphDirectory, i), example[2])
		}
		if script == "" {
			t.Fatalf("%s has no transcripts", path)
		}
		if err := os.WriteFile(filepath.Join(dir, name+".txtar"), []byte(script+files), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	runScripts(t, dir)
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, command := range newRootCommand().Commands() {
		if !strings.Contains(command.Example, "quiver "+command.Name()) {
			t.Errorf("%s has no example", command.Name())
		}
	}
}

func newEndlessQuery(t *testing.T, flags ...string) *exec.Cmd {
	const query = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN a, b"
	args := []string{"query", "-g", peopleDirectory, "--format", "csv", query}
	return exec.CommandContext(t.Context(), "quiver", append(args, flags...)...)
}

func TestClosedPipeExitsWithoutError(t *testing.T) {
	var stderr strings.Builder
	command := newEndlessQuery(t)
	command.Stderr = &stderr
	pipe, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		t.Fatal("cannot start", err)
	}
	header, _ := bufio.NewReader(pipe).ReadString('\n')
	pipe.Close()
	if err := command.Wait(); err != nil || header != "a,b\n" || stderr.Len() > 0 {
		t.Errorf("got %q, %v and %q", header, err, stderr.String())
	}
}

func TestInterruptLeavesNoFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send a process an interrupt")
	}
	dir := t.TempDir()
	countFiles := func() int { entries, _ := os.ReadDir(dir); return len(entries) }
	command := newEndlessQuery(t, "-o", filepath.Join(dir, "out.csv"))
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(20 * time.Second); countFiles() == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := command.Wait(); command.ProcessState.ExitCode() != exitInterrupted || countFiles() != 0 {
		t.Errorf("got %v, and %d files", err, countFiles())
	}
}
