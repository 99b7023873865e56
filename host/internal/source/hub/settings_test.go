package hub

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// cleanEnvironment hides the user's own settings, and returns a new home folder.
func cleanEnvironment(t *testing.T) string {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for _, prefix := range []string{"HF_", "HUGGING", "TRANSFORMERS_", "XDG_"} {
			if strings.HasPrefix(name, prefix) {
				t.Setenv(name, "")
			}
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	return home
}

func newClient(t *testing.T) *client {
	t.Helper()
	c, err := fromEnvironment(Reporter{})
	must(t, err)
	return c
}

func TestEachCacheVariableOverridesTheLast(t *testing.T) {
	home := cleanEnvironment(t)
	for _, step := range []struct{ name, value, want string }{
		{"HF_HOME", "", ".cache/huggingface/hub"},
		{"XDG_CACHE_HOME", "~/xdg", "xdg/huggingface/hub"},
		{"HF_HOME", "$HOME/hf", "hf/hub"},
		{"HUGGINGFACE_HUB_CACHE", "~/old", "old"},
		{"HF_HUB_CACHE", "~/new", "new"},
	} {
		t.Setenv(step.name, step.value)
		if got, want := string(newClient(t).cache), filepath.Join(home, step.want); got != want {
			t.Errorf("with %s: got %s, want %s", step.name, got, want)
		}
	}
}

func TestEachTokenSourceOverridesTheLast(t *testing.T) {
	home := cleanEnvironment(t)
	write(t, filepath.Join(home, "token"), "stored\n")
	write(t, filepath.Join(home, "other"), "moved\r\n")
	for _, step := range []struct{ name, value, want string }{
		{"HF_HOME", home, "stored"},
		{"HF_TOKEN_PATH", "~/other", "moved"},
		{"HUGGING_FACE_HUB_TOKEN", "old", "old"},
		{"HF_TOKEN", "new\n", "new"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "yes", ""},
	} {
		t.Setenv(step.name, step.value)
		if got := newClient(t).token; got != step.want {
			t.Errorf("with %s: got %q, want %q", step.name, got, step.want)
		}
	}
}

func TestOnlyTheHubsTokenGoesFromAMirrorToTheHub(t *testing.T) {
	for token, want := range map[string]bool{"hf_secret": true, "the mirror's": false} {
		c := &client{endpoint: &url.URL{Scheme: "https", Host: "mirror.example"}, token: token}
		if c.sendsTokenTo(&url.URL{Scheme: "https", Host: "huggingface.co"}) != want || c.sendsTokenTo(&url.URL{Scheme: "http", Host: "huggingface.co"}) {
			t.Errorf("wrong for %q", token)
		}
	}
}

func TestBadEndpoint(t *testing.T) {
	cleanEnvironment(t)
	for _, endpoint := range []string{"mirror", "http://user:secret@[", "ftp://user:secret@mirror"} {
		t.Setenv("HF_ENDPOINT", endpoint)
		_, err := fromEnvironment(Reporter{})
		wantError(t, err, "HF_ENDPOINT")
		if strings.Contains(err.Error(), "secret") {
			t.Errorf("the password shows: %v", err)
		}
	}
}
