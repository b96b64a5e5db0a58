package storage

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/quivergraph/quiver/internal/base/errs"
)

const (
	instanceMetadataVariable = "QUIVER_S3_INSTANCE_METADATA"
	instanceMetadataAdvice   = "to use an EC2 instance's role, set " + instanceMetadataVariable + "=true or the S3 option InstanceMetadata"
	renewalMargin            = 5 * time.Minute // before credentials expire
	providerTimeout          = time.Minute
)

// providerClient sends the requests of credential providers. The tests restrict it to the loopback interface.
var providerClient = awshttp.NewBuildableClient()

// credentialSource holds a client's current credentials. It is a credentials.Provider that never blocks: see renew.
type credentialSource struct {
	provider           aws.CredentialsProvider // nil if the credentials are static or absent
	current            atomic.Pointer[aws.Credentials]
	isMetadataDisabled bool
}

// newCredentialSource returns the static credentials of o, or else the provider that the AWS settings select. It sends no request.
func newCredentialSource(o Options) (*credentialSource, error) {
	s := new(credentialSource)
	s.current.Store(&aws.Credentials{AccessKeyID: o.AccessKey, SecretAccessKey: o.SecretKey, SessionToken: o.SessionToken})
	if o.AccessKey != "" {
		return s, nil
	}
	metadataState := imds.ClientDisabled
	if o.InstanceMetadata || strings.EqualFold(os.Getenv(instanceMetadataVariable), "true") {
		metadataState = imds.ClientDefaultEnableState // AWS_EC2_METADATA_DISABLED still applies
	}
	loaded, err := config.LoadDefaultConfig(context.Background(),
		config.WithSharedConfigProfile(o.Profile), config.WithRegion(cmp.Or(o.Region, "us-east-1")),
		config.WithEC2IMDSClientEnableState(metadataState), config.WithHTTPClient(providerClient), config.WithLogger(logging.Nop{}),
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewalMargin }))
	if err != nil {
		return nil, errs.New(errs.Config, "the AWS settings are invalid: %v", err)
	}
	// The instance's role is the end of the SDK's chain, so it is selected when nothing else is configured.
	if s.isMetadataDisabled = metadataState == imds.ClientDisabled; !s.isMetadataDisabled ||
		!aws.IsCredentialsProvider(loaded.Credentials, (*ec2rolecreds.Provider)(nil)) {
		s.provider = loaded.Credentials
	}
	return s, nil
}

// renew replaces the current credentials if they are about to expire. Each request calls it first.
func (s *credentialSource) renew(ctx context.Context) error {
	if s.provider == nil {
		return nil
	}
	providerCtx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	renewed, err := s.provider.Retrieve(providerCtx)
	if err == nil {
		s.current.Store(&renewed)
		return nil
	}
	if _, isProcess := errors.AsType[*processcreds.ProviderError](err); isProcess { // its message may quote the command's output
		err = errors.New("the profile's credential_process failed, or did not print valid credentials")
	}
	reason := s.redact(err.Error())
	if s.isMetadataDisabled && strings.Contains(reason, "EC2 IMDS") {
		reason = "the profile needs the instance metadata service; " + instanceMetadataAdvice
	}
	return cmp.Or(errs.CheckCanceled(ctx), errs.New(errs.Data, "cannot obtain AWS credentials: %s", reason))
}

// redact removes the current credentials from message.
func (s *credentialSource) redact(message string) string {
	var replacements []string
	current := s.current.Load()
	for _, secret := range []string{current.SessionToken, current.SecretAccessKey, current.AccessKeyID} {
		if secret != "" {
			replacements = append(replacements, secret, "[hidden]", url.QueryEscape(secret), "[hidden]")
		}
	}
	return strings.NewReplacer(replacements...).Replace(message)
}

// IsExpired makes minio-go ask for the current credentials for each request.
func (s *credentialSource) IsExpired() bool { return true }

// Retrieve returns the current credentials.
func (s *credentialSource) Retrieve() (credentials.Value, error) {
	c := s.current.Load()
	if c.AccessKeyID == "" {
		return credentials.Value{SignerType: credentials.SignatureAnonymous}, nil
	}
	return credentials.Value{
		AccessKeyID: c.AccessKeyID, SecretAccessKey: c.SecretAccessKey, SessionToken: c.SessionToken, SignerType: credentials.SignatureV4,
	}, nil
}

// RetrieveWithCredContext is Retrieve.
func (s *credentialSource) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return s.Retrieve()
}
