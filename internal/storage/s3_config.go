package storage

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// resolveOptions fills the empty fields of o: first from the environment, then from the AWS profile.
// The access key, secret key and session token always come from the same source.
func resolveOptions(o Options) (Options, error) {
	profileName := cmp.Or(o.Profile, os.Getenv("AWS_PROFILE"))
	profile, profileErr := loadProfile(cmp.Or(profileName, "default"))
	o.Endpoint = cmp.Or(o.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), os.Getenv("AWS_ENDPOINT"),
		profile["endpoint_url"])
	o.Region = cmp.Or(o.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"])
	if o.AccessKey == "" && o.SecretKey == "" && o.Profile == "" {
		o.AccessKey, o.SecretKey = os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
		o.SessionToken = os.Getenv("AWS_SESSION_TOKEN")
	}
	if o.AccessKey == "" && o.SecretKey == "" {
		if profileErr != nil {
			return o, profileErr
		}
		if profileName != "" && profile == nil {
			return o, errs.New(errs.Config, "the AWS profile %q is in neither the credentials file nor the config file", profileName)
		}
		if profile["role_arn"] == "" { // otherwise the keys only serve to assume that role
			o.AccessKey, o.SecretKey, o.SessionToken = profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]
		}
	}
	if (o.AccessKey == "") != (o.SecretKey == "") {
		return o, errs.New(errs.Config, "S3 credentials need both an access key and a secret key")
	}
	return o, nil
}

// loadProfile merges the settings of the profile called name from the AWS config and credentials files.
// It returns nil if neither has the profile.
func loadProfile(name string) (settings map[string]string, _ error) {
	home, _ := os.UserHomeDir()
	for _, path := range []string{
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")),
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials")),
	} {
		text, err := os.ReadFile(path)
		if err != nil {
			continue // both files are optional
		}
		file, err := ini.LoadSources(ini.LoadOptions{
			InsensitiveKeys: true, SkipUnrecognizableLines: true, AllowNestedValues: true, SpaceBeforeInlineComment: true, IgnoreContinuation: true,
		}, text)
		if err != nil {
			// The parser's message would quote the file, which contains secrets.
			return nil, errs.New(errs.Config, "the AWS profile file %s is not in INI format", path)
		}
		for _, section := range file.Sections() {
			if section.Name() == ini.DefaultSection || section.Name() != name && !hasTitle(section, "profile", name) {
				continue
			}
			if settings == nil {
				settings = map[string]string{}
			}
			maps.Copy(settings, section.KeysHash())
		}
		if endpoint := findServiceEndpoint(file, settings["services"]); endpoint != "" {
			settings["endpoint_url"] = endpoint
		}
	}
	return settings, nil
}

// hasTitle reports whether section is [kind name]. The name may be quoted, and padded with spaces.
func hasTitle(section *ini.Section, kind, name string) bool {
	rest, ok := strings.CutPrefix(strings.TrimSpace(section.Name()), kind+" ")
	return ok && name != "" && strings.Trim(rest, ` "'`) == name
}

// findServiceEndpoint returns the endpoint_url that is nested under the key s3 in the section [services name], if any.
func findServiceEndpoint(file *ini.File, name string) string {
	for _, section := range file.Sections() {
		if !hasTitle(section, "services", name) {
			continue
		}
		for _, line := range section.Key("s3").NestedValues() {
			if key, endpoint, _ := strings.Cut(line, "="); strings.EqualFold(strings.TrimSpace(key), "endpoint_url") {
				return strings.TrimSpace(endpoint)
			}
		}
	}
	return ""
}
