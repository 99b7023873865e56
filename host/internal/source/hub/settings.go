package hub

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// client is a Hub and a cache, as the environment describes them.
type client struct {
	Reporter
	endpoint *url.URL
	token    string
	cache    cache
	// offline names the variable that forbids requests, if one does.
	offline string
	// unreachable is set once the cache has had to say which commit a revision names.
	unreachable bool
	// describeTimeout bounds a request for metadata, and stallTimeout a silence in a download.
	describeTimeout, stallTimeout time.Duration
	// attempts bounds the attempts in a row that get no further, and backoff is the first pause between them.
	attempts int
	backoff  time.Duration
}

func fromEnvironment(reporter Reporter) (*client, error) {
	c := &client{
		Reporter:        reporter,
		describeTimeout: seconds("HF_HUB_ETAG_TIMEOUT"),
		stallTimeout:    seconds("HF_HUB_DOWNLOAD_TIMEOUT"),
		attempts:        maxAttempts,
		backoff:         250 * time.Millisecond,
	}
	var err error
	c.endpoint, err = url.Parse(strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"))
	if err != nil {
		return nil, fmt.Errorf("HF_ENDPOINT is not a URL: %w", withoutURL(err))
	}
	if c.endpoint.Host == "" || c.endpoint.Scheme != "https" && c.endpoint.Scheme != "http" {
		return nil, fmt.Errorf("HF_ENDPOINT: expected an http or https URL, got %q", c.endpoint.Redacted())
	}
	for _, name := range []string{"TRANSFORMERS_OFFLINE", "HF_HUB_OFFLINE"} {
		if isSet(name) {
			c.offline = name
		}
	}
	home := cmp.Or(os.Getenv("HF_HOME"), cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache")+"/huggingface")
	root, err := expand(cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), home+"/hub"))
	if err != nil {
		return nil, fmt.Errorf("no folder for the cache; set HF_HOME: %w", err)
	}
	c.cache = cache(root)
	if !isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		c.token = token(home)
	}
	return c, nil
}

// token returns "" if there is none to be read, since public files need none.
func token(home string) string {
	if token := cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN")); token != "" {
		return strings.TrimSpace(token)
	}
	path, err := expand(cmp.Or(os.Getenv("HF_TOKEN_PATH"), home+"/token"))
	if err != nil {
		return ""
	}
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}

// expand resolves a leading ~ and the variables that are set, as Python does.
func expand(path string) (string, error) {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = home + path[1:]
	}
	return filepath.Abs(os.Expand(path, func(name string) string {
		return cmp.Or(os.Getenv(name), "$"+name)
	}))
}

func isSet(name string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(name)))
}

func seconds(name string) time.Duration {
	n, err := strconv.Atoi(os.Getenv(name))
	if err != nil || n <= 0 {
		n = 10
	}
	return time.Duration(min(n, math.MaxInt32)) * time.Second
}
