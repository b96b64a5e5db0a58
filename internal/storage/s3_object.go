package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

const maxAttempts = 4

// errRejected is the cause of the error for a request that the server rejected, such as with HTTP 400 or 403.
var errRejected = errors.New("the request was rejected")

// IsDenied reports whether err is a local or remote refusal of access, which a retry would not change.
func IsDenied(err error) bool { return errors.Is(err, errRejected) || errors.Is(err, fs.ErrPermission) }

// s3Object is a key, or a prefix of keys, in a bucket.
type s3Object struct {
	*s3Client
	path, bucket, key string
}

func (s *Store) newS3Object(path string) (*s3Object, error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(path, remotePrefix), "/")
	if s3utils.CheckValidBucketName(bucket) != nil || strings.Contains(bucket, ":") {
		// The message omits path, which may have the form s3://key:secret@bucket.
		return nil, errs.New(errs.Config, "an S3 path must have the form s3://bucket/key, with a valid bucket name and no credentials")
	}
	client, err := s.getS3Client()
	if err != nil {
		return nil, err
	}
	s.activeClient.Store(client)
	return &s3Object{s3Client: client, path: path, bucket: bucket, key: key}, nil
}

// s3Request sends one request with core. It calls resetTimeout whenever it receives data.
type s3Request func(ctx context.Context, core *minio.Core, resetTimeout func()) error

// retryRequest sends request, and retries transient failures with exponential backoff. It follows one redirect to another region.
func (o *s3Object) retryRequest(ctx context.Context, request s3Request) error {
	defer parallel.ReleaseSlot(ctx)() // waiting for the network uses no CPU
	wasRedirected := false
	for attempt := 1; ; attempt++ {
		err := o.sendRequest(ctx, request)
		if !wasRedirected && o.followRedirect(o.bucket, err) {
			wasRedirected, err = true, o.sendRequest(ctx, request)
		}
		if err == nil {
			return nil
		}
		if canceled := errs.CheckCanceled(ctx); canceled != nil {
			return canceled
		}
		if permanent := o.toPermanentError(err); permanent != nil {
			return permanent
		}
		if attempt == maxAttempts {
			return errs.New(errs.Data, "cannot read %s after %d attempts: %s", o.path, maxAttempts, o.credentials.redact(err.Error()))
		}
		backoff := o.initialBackoff << (attempt - 1)
		select {
		case <-ctx.Done():
			return errs.CheckCanceled(ctx)
		case <-time.After(backoff/2 + rand.N(backoff)):
		}
	}
}

// sendRequest sends request once, and cancels it after idleTimeout without progress.
func (o *s3Object) sendRequest(ctx context.Context, request s3Request) error {
	if err := o.credentials.renew(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(o.idleTimeout, cancel)
	defer timer.Stop()
	err := request(ctx, o.getCore(o.bucket), func() { timer.Reset(o.idleTimeout) })
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no response for %v", o.idleTimeout)
	}
	return err
}

// toPermanentError returns the error to report for err, or nil if err is transient.
// A server's message may echo the credentials, so it is redacted and never kept as a cause.
func (o *s3Object) toPermanentError(err error) error {
	if _, isClassified := errors.AsType[*errs.Error](err); isClassified {
		return err
	}
	response := minio.ToErrorResponse(err)
	reason := fmt.Sprintf("%v (HTTP %d)", err, response.StatusCode)
	switch status := response.StatusCode; {
	case status == http.StatusNotFound:
		return newNotExistError(o.path)
	case status == http.StatusPreconditionFailed, status == http.StatusRequestedRangeNotSatisfiable:
		return newChangedError(o.path)
	case status < 300, status >= 500, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests,
		response.Code == "RequestTimeout":
		return nil
	case status == http.StatusForbidden && o.credentials.current.Load().AccessKeyID == "":
		reason = "access denied, and no credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile; " +
			instanceMetadataAdvice
	case status < http.StatusBadRequest && response.Region != "":
		reason += fmt.Sprintf("; the bucket is in the region %q, so use that region's endpoint", response.Region)
	}
	return &errs.Error{Kind: errs.Data, Message: "cannot read " + o.path + ": " + o.credentials.redact(reason), Cause: errRejected}
}

func (o *s3Object) stat(ctx context.Context) (Info, error) {
	dir := Info{Path: o.path, IsDir: true}
	if o.key == "" || strings.HasSuffix(o.key, "/") {
		return dir, o.checkPrefixExists(ctx)
	}
	var object minio.ObjectInfo
	headErr := o.retryRequest(ctx, func(ctx context.Context, core *minio.Core, _ func()) (err error) {
		object, err = core.StatObject(ctx, o.bucket, o.key, minio.StatObjectOptions{})
		return err
	})
	file := Info{Path: o.path, Size: object.Size, Stamp: object.ETag}
	switch {
	case headErr == nil && object.Size > 0:
		return file, nil
	case headErr == nil: // some servers describe a directory as an empty object
		if err := o.checkPrefixExists(ctx); !errors.Is(err, fs.ErrNotExist) {
			return dir, err
		}
		return file, nil
	case errors.Is(headErr, fs.ErrNotExist):
		return dir, o.checkPrefixExists(ctx)
	case !errors.Is(headErr, errRejected):
		return Info{}, headErr
	case o.checkPrefixExists(ctx) == nil: // a policy that allows only key/* answers 403 for key itself
		return dir, nil
	}
	// A HEAD response has no body, so only a GET reveals the reason, such as an expired token.
	err := o.retryRequest(ctx, func(ctx context.Context, core *minio.Core, _ func()) (err error) {
		var body io.ReadCloser
		if body, object, _, err = core.GetObject(ctx, o.bucket, o.key, minio.GetObjectOptions{}); err == nil {
			body.Close()
		}
		return err
	})
	return Info{Path: o.path, Size: object.Size, Stamp: object.ETag}, err
}

func (o *s3Object) checkPrefixExists(ctx context.Context) error {
	_, err := o.list(ctx, false, 1)
	return err
}

// list returns at most limit entries below the prefix, or all of them if limit is 0.
func (o *s3Object) list(ctx context.Context, recursive bool, limit int) ([]Info, error) {
	prefix := strings.TrimSuffix(o.key, "/")
	if prefix != "" {
		prefix += "/"
	}
	var infos []Info
	exists := prefix == ""
	err := o.retryRequest(ctx, func(ctx context.Context, core *minio.Core, resetTimeout func()) error {
		infos = nil
		for entry := range core.ListObjectsIter(ctx, o.bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: recursive}) {
			if entry.Err != nil {
				return entry.Err
			}
			resetTimeout()
			exists = true
			key, isDir := strings.CutSuffix(entry.Key, "/")
			if entry.Key == prefix || isDir && recursive {
				continue
			}
			path := remotePrefix + o.bucket + "/" + key
			infos = append(infos, Info{Path: path, Size: entry.Size, Stamp: strings.Trim(entry.ETag, `"`), IsDir: isDir})
			if len(infos) == limit {
				return nil
			}
		}
		return ctx.Err() // a canceled iterator ends without an error
	})
	if err != nil {
		return nil, err
	}
	if !exists {
		return nil, newNotExistError(o.path)
	}
	return infos, nil
}

// readAt fills p from offset of the version that pinned describes. A retry resumes where a truncated response ended.
func (o *s3Object) readAt(ctx context.Context, p []byte, offset int64, pinned Info) error {
	err := o.retryRequest(ctx, func(ctx context.Context, core *minio.Core, resetTimeout func()) error {
		var options minio.GetObjectOptions
		last := offset + int64(len(p)) - 1
		options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, last))
		if pinned.Stamp != "" {
			options.Set("If-Match", `"`+pinned.Stamp+`"`)
		}
		body, object, header, err := core.GetObject(ctx, o.bucket, o.key, options)
		if err != nil {
			return err
		}
		defer body.Close()
		first, size := int64(0), object.Size
		if contentRange := header.Get("Content-Range"); contentRange != "" {
			if _, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &first, &last, &size); err != nil {
				return fmt.Errorf("the response has the malformed Content-Range %q", contentRange)
			}
		}
		if pinned.Stamp != "" && object.ETag != pinned.Stamp || size != pinned.Size {
			return newChangedError(o.path)
		}
		if first != offset {
			return fmt.Errorf("the response starts at offset %d, expected %d", first, offset)
		}
		for len(p) > 0 {
			n, err := body.Read(p)
			p, offset = p[n:], offset+int64(n)
			resetTimeout()
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			if err != nil && len(p) > 0 {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return NewMissingFileError(o.path)
	}
	return err
}
