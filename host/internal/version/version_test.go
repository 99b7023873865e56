package version

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionIsTenonsOwn(t *testing.T) {
	user := debug.Module{Path: "example.com/service", Version: "v9.9.9"}
	for _, c := range []struct {
		name  string
		build debug.BuildInfo
		want  string
	}{
		{"installed", debug.BuildInfo{Main: debug.Module{Path: modulePath, Version: "v1.2.3"}}, "v1.2.3"},
		{"imported", debug.BuildInfo{Main: user, Deps: []*debug.Module{{Path: modulePath, Version: "v1.2.3"}}}, "v1.2.3"},
		{"replaced by a clone", debug.BuildInfo{Main: user, Deps: []*debug.Module{
			{Path: modulePath, Version: "v0.0.0", Replace: &debug.Module{Path: "../tenon"}},
		}}, unknown},
		{"built without modules", debug.BuildInfo{}, unknown},
	} {
		if got := in(&c.build); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
