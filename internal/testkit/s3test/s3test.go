// Package s3test runs a real S3 server on loopback for tests: SeaweedFS, whose weed must be on PATH.
package s3test

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

// Bucket is the server's one bucket.
const Bucket = "quiver"

const (
	accessKey      = "test-access-key"
	secretKey      = "test-secret-key"
	region         = "us-east-1"
	identityConfig = `{"identities":[{"name":"test","credentials":[{"accessKey":"` + accessKey + `","secretKey":"` + secretKey +
		`"}],"actions":["Admin","Read","Write","List"]}]}`
)

// Server is a running S3 server.
type Server struct {
	Options storage.Options // its endpoint and credentials
	client  *minio.Client
}

// Start runs a server with an empty bucket until the test ends. It takes a few seconds, so share it among subtests.
func Start(t testing.TB) *Server {
	t.Helper()
	if _, err := exec.LookPath("weed"); err != nil {
		suite.Missing(t, "SeaweedFS (weed) on PATH")
	}
	dir, err := os.MkdirTemp("", "s3") // short, since socket paths have a length limit
	must.Succeed(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identityConfig), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	must.Succeed(t, err)
	defer log.Close()

	ports := findFreePorts(t, 8)
	command := exec.Command("weed", "server", "-dir="+dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.port="+ports[0], "-master.port.grpc="+ports[1], "-master.volumeSizeLimitMB=64",
		"-volume.port="+ports[2], "-volume.port.grpc="+ports[3], "-volume.max=32", "-volume.preStopSeconds=0",
		"-filer.port="+ports[4], "-filer.port.grpc="+ports[5], "-filer.localSocket=filer.sock",
		"-s3", "-s3.port="+ports[6], "-s3.port.grpc="+ports[7], "-s3.port.iceberg=0", "-s3.config=s3.json", "-s3.localSocket=s3.sock")
	command.Dir, command.Stdout, command.Stderr = dir, log, log
	must.Succeed(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait() // it reports the kill
		for _, port := range ports {
			sockets, _ := filepath.Glob("/tmp/seaweedfs-*-grpc-" + port + ".sock") // weed has no option for their directory
			for _, socket := range sockets {
				os.Remove(socket)
			}
		}
	})

	host := "127.0.0.1:" + ports[6]
	s := &Server{Options: storage.Options{Endpoint: "http://" + host, Region: region, AccessKey: accessKey, SecretKey: secretKey}}
	s.client, err = minio.New(host, &minio.Options{Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: region})
	must.Succeed(t, err)
	if err := s.makeBucket(t.Context()); err != nil {
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("SeaweedFS did not start: %v\n%s", err, output)
	}
	return s
}

func (s *Server) makeBucket(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := s.client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{})
		if err == nil || minio.ToErrorResponse(err).Code == "BucketAlreadyOwnedByYou" {
			return nil
		} else if ctx.Err() != nil {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// findFreePorts searches below the ephemeral port range, so that no connection takes a port before the server binds it.
func findFreePorts(t testing.TB, n int) (ports []string) {
	for attempt := 0; len(ports) < n; attempt++ {
		port := fmt.Sprint(20000 + rand.IntN(10000))
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err == nil {
			defer listener.Close()
			ports = append(ports, port)
		} else if attempt > 100 {
			t.Fatal(err)
		}
	}
	return ports
}

// Setenv points the AWS environment variables at the server, for the rest of the test.
func (s *Server) Setenv(t testing.TB) {
	t.Setenv("AWS_ENDPOINT_URL", s.Options.Endpoint)
	t.Setenv("AWS_ENDPOINT_URL_S3", s.Options.Endpoint)
	t.Setenv("AWS_REGION", region)
	t.Setenv("AWS_ACCESS_KEY_ID", accessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	t.Setenv("AWS_SESSION_TOKEN", "")
}

// Upload copies a local file, or a directory tree, to a key. It returns the copy's s3:// path.
func (s *Server) Upload(t testing.TB, local, key string) string {
	t.Helper()
	must.Succeed(t, filepath.WalkDir(local, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		relativePath, err := filepath.Rel(local, file)
		if err == nil {
			_, err = s.client.FPutObject(t.Context(), Bucket, path.Join(key, filepath.ToSlash(relativePath)), file, minio.PutObjectOptions{})
		}
		return err
	}))
	return storage.Join("s3://"+Bucket, key)
}

// Remove deletes an object.
func (s *Server) Remove(t testing.TB, key string) {
	t.Helper()
	must.Succeed(t, s.client.RemoveObject(t.Context(), Bucket, key, minio.RemoveObjectOptions{}))
}
