//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
)

// terminalSession is the command running in a pseudo-terminal, with an emulator that renders its output.
type terminalSession struct {
	t       *testing.T
	command *exec.Cmd
	pty     *os.File
	display vt10x.Terminal
}

func startInTerminal(t *testing.T, home string, args ...string) *terminalSession {
	const columns, rows = 80, 24
	s := &terminalSession{t: t, command: exec.CommandContext(t.Context(), "quiver", args...)}
	s.command.Env = append(os.Environ(), "TERM=xterm", "HOME="+home, "INPUTRC="+os.DevNull)
	var err error
	if s.pty, err = pty.StartWithSize(s.command, &pty.Winsize{Cols: columns, Rows: rows}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.pty.Close() })
	s.display = vt10x.New(vt10x.WithSize(columns, rows), vt10x.WithWriter(s.pty))
	go s.pty.WriteTo(s.display) //nolint:errcheck // it ends with the process
	return s
}

func openShell(t *testing.T, home, graph string) *terminalSession {
	s := startInTerminal(t, home, "shell", "-g", graph)
	s.waitForScreen(`relationships?\. End a query.*` + prompt)
	return s
}

// prompt matches the end of the screen when the shell is waiting for a new query.
const prompt = `\nquiver>\z`

const endlessQuery = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN sum(a % b)"

// waitForScreen waits until the screen matches pattern, in which a dot also matches a line break.
func (s *terminalSession) waitForScreen(pattern string) {
	s.t.Helper()
	expected, padding, text := regexp.MustCompile("(?s)"+pattern), regexp.MustCompile(` +\n`), ""
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if text = strings.TrimSpace(padding.ReplaceAllString(s.display.String(), "\n")); expected.MatchString(text) {
			return
		}
	}
	s.t.Fatalf("the screen does not match %s:\n%s", pattern, text)
}

func (s *terminalSession) sendKeys(keys, pattern string) {
	s.t.Helper()
	if _, err := s.pty.WriteString(keys); err != nil {
		s.t.Fatal(err)
	}
	s.waitForScreen(pattern)
}

func (s *terminalSession) exitWithKeys(keys string) {
	s.t.Helper()
	s.sendKeys(keys, "")
	if err := s.command.Wait(); err != nil {
		s.t.Fatal(err)
	}
}

func TestShellEditingAndHistory(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	s := openShell(t, home, peopleDirectory)
	s.sendKeys("MATCH (p {id: 2})\r", `id: 2\}\)`)
	s.sendKeys("RETURN p.name + ';é東' AS n;\r", `Bo;é東.*\(1 row\)\n[\d.]+ m?s`+prompt)
	s.sendKeys("RETURN 40 + 2 AS answer\r\r", `\s42\n.*`+prompt)
	s.sendKeys("\x1b[200~RETURN\t7 * 3\rAS pasted;\x1b[201~\r", `pasted\n-+\n +21\n.*`+prompt)
	s.sendKeys("RETURN nope;\r", `error: .*nope.*`+prompt)
	s.sendKeys("RETURN 1 +\r2 +\r3", `\^\nquiver> RETURN 1 \+\n.*2 \+\n.*3\z`) // on the screen's last rows
	s.sendKeys(" + 0"+strings.Repeat(" + 0", 30)+"\x01", `\^\nquiver> RETURN 1 \+\n[^\n]*2 \+\n[^\n]*3( \+ 0)+[ +]*\n[ +0]+\z`)
	s.sendKeys("\x03", prompt)
	s.sendKeys("RETURN "+strings.Repeat("1", 65)+"\r+ 1", ` 0\S*\nquiver> RETURN 1{65}\n+ +\+ 1\z`) // a line exactly as wide as the screen
	s.sendKeys("\x03", prompt)
	s.sendKeys("RETURN 'dropped'", `dropped'\z`)
	s.sendKeys("\x03", `dropped'.*`+prompt)
	s.exitWithKeys("\x04")

	s = openShell(t, home, peopleDirectory)
	s.sendKeys("\x12p.name", `RETURN p.name`)
	s.sendKeys("\r", `Bo;é東.*`+prompt)
	s.sendKeys("\x1b[A", `quiver> MATCH.*quiver> MATCH.*AS n;\z`)
	s.sendKeys("\x03", prompt)
	s.exitWithKeys("exit\r")
	if info, err := os.Stat(filepath.Join(home, ".quiver_history")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the history is %v, %v", info, err)
	}
}

func TestShellCompletes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"p.csv": "id,first name,größe,group\n1,Ada,170,x\n",
		"k.csv": "a,b\n1,1\n",
		"graph.yaml": "nodes: [{label: Person, source: p.csv, key: id}]\n" +
			"relationships: [{type: KNOWS, source: k.csv, from: {label: Person, column: a}, to: {label: Person, column: b}}]",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	s := openShell(t, dir, dir)
	s.sendKeys("mat\t", `> MATCH\z`)
	s.sendKeys(" (p:pe\t", `> MATCH \(p:Person\z`)
	s.sendKeys(")-[:\t", `-\[:KNOWS\z`)
	s.sendKeys("]->() RETURN p.gr\t", `group.*größe|größe.*group`)
	s.sendKeys("ö\t", `RETURN p.größe\z`)
	s.sendKeys(", toUp\t", `toUpper\(\z`)
	s.sendKeys("p.fi\t", "toUpper\\(p.`first name`\\z")
	s.sendKeys(");\r", `170 \| ADA.*`+prompt)
	s.exitWithKeys(":quit\r")
}

func TestCtrlCCancelsTheQueryAndKeepsTheShell(t *testing.T) {
	t.Parallel()
	s := openShell(t, t.TempDir(), peopleDirectory)
	s.sendKeys(endlessQuery+";\r", `[\d.]+s  running\z`)
	s.sendKeys("\x03", `;\ncancelled`+prompt)
	s.sendKeys("RETURN 6 * 7;\r", `42\n.*`+prompt)
	s.exitWithKeys("\x04")
}

func TestShellRefreshes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(peopleDirectory)); err != nil {
		t.Fatal(err)
	}
	s := openShell(t, dir, dir)
	if err := os.WriteFile(filepath.Join(dir, "knows.csv"), []byte("src,dst,weight\n3,1,0.25\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	s.sendKeys(":refresh\r", `Refreshed in .*: rebuilt KNOWS \(1 row\)\.`+prompt)
	s.sendKeys("MATCH ()-[k:KNOWS]->() RETURN k.w\t", `k.weight\z`)
	s.sendKeys(";\r", `0.25\n.*`+prompt)
	s.exitWithKeys("\x04")
}

func TestTablesFitTheTerminal(t *testing.T) {
	t.Parallel()
	s := startInTerminal(t, t.TempDir(), "query", "-g", peopleDirectory,
		`UNWIND range(1, 500) AS n RETURN n, '\u001b[2J' + reduce(s = '', i IN range(1, 99) | s + 'wide') AS text`)
	s.waitForScreen(`\n100 \| \\x1b\[2Jw[wide]{65}…\n\(500 rows; --max-rows left out the last 400; … marks text cut to fit\)\z`)
	s.exitWithKeys("")
}

func TestLongQueryShowsProgress(t *testing.T) {
	t.Parallel()
	s := startInTerminal(t, t.TempDir(), "query", "-g", peopleDirectory, endlessQuery)
	s.waitForScreen(`\A[\d.]+s  running\z`)
	s.sendKeys("\x03", `\Ainterrupted\z`)
	if err := s.command.Wait(); s.command.ProcessState.ExitCode() != exitInterrupted {
		t.Error(err)
	}
}
