package storage_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/s3test"
)

func createTree(t *testing.T) string {
	files, root := fstest.MapFS{"empty": {}}, t.TempDir()
	for _, name := range []string{"a.csv", "b +%é.csv", "c.txt", "sub/d.csv", "sub/deep/e.csv"} {
		files[name] = &fstest.MapFile{Data: []byte(name)}
	}
	if err := os.CopyFS(root, files); err != nil {
		t.Fatal(err)
	}
	return root
}

func checkTree(t *testing.T, s *storage.Store, root string) {
	formatNames := func(infos []storage.Info, err error) string {
		var all []string
		for _, info := range infos {
			name := filepath.ToSlash(info.Path[len(root)+1:])
			if stat, _ := s.Stat(t.Context(), info.Path); info.IsDir && stat.IsDir {
				name += "/"
			} else if stat != info {
				t.Errorf("listed as %v, but Stat returns %v", info, stat)
			}
			all = append(all, name)
		}
		if err != nil {
			return err.Error()
		}
		return strings.Join(all, ",")
	}
	glob := func(pattern string) string { return formatNames(s.Glob(t.Context(), storage.Join(root, pattern))) }
	for _, c := range [][2]string{
		{formatNames(s.List(t.Context(), root, false)), "a.csv,b +%é.csv,c.txt,empty,sub/"},
		{formatNames(s.List(t.Context(), storage.Join(root, "sub"), true)), "sub/d.csv,sub/deep/e.csv"},
		{glob("*.csv"), "a.csv,b +%é.csv"},
		{glob("s?b/*"), "sub/d.csv"},
		{glob("**/[a,e].csv"), "a.csv,sub/deep/e.csv"},
		{glob("absent/*.csv"), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, expected %s", c[0], c[1])
		}
	}
	for name, expected := range map[string]string{"b +%é.csv": "b +%é.csv", "empty": ""} {
		if data, err := s.ReadFile(t.Context(), storage.Join(root, name)); err != nil || string(data) != expected {
			t.Errorf("%s contains %q (%v)", name, data, err)
		}
	}
	_, statErr := s.Stat(t.Context(), storage.Join(root, "su"))
	_, listErr := s.List(t.Context(), storage.Join(root, "su"), false)
	if !errors.Is(statErr, fs.ErrNotExist) || !errors.Is(listErr, fs.ErrNotExist) {
		t.Errorf("an absent path returned %v and %v", statErr, listErr)
	}
}

func TestLocalTree(t *testing.T) { checkTree(t, storage.New(storage.Options{}), createTree(t)) }

func TestRealS3(t *testing.T) {
	server, local := s3test.Start(t), createTree(t)
	server.Setenv(t)
	s, root := storage.New(storage.Options{}), server.Upload(t, local, "tree")
	defer s.Close()
	checkTree(t, s, root)

	info, _ := s.Stat(t.Context(), root+"/a.csv")
	file, err := s.Open(t.Context(), info)
	if err != nil {
		t.Fatal(err)
	}
	server.Upload(t, filepath.Join(local, "c.txt"), "tree/a.csv")
	if err := file.ReadAt(t.Context(), make([]byte, 2), 1); !errors.Is(err, errs.Stale) {
		t.Errorf("a replaced object returned %v", err)
	}

	wrong := server.Options
	wrong.SecretKey = "not-the-secret"
	if _, err := storage.New(wrong).List(t.Context(), root, false); !errors.Is(err, errs.Data) || !strings.Contains(err.Error(), "403") {
		t.Errorf("a wrong secret returned %v", err)
	}
}
