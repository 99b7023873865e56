// Package version tells which Tenon a program holds.
package version

import "runtime/debug"

const (
	modulePath = "github.com/tenon-runtime/tenon"
	unknown    = "(devel)" // as Go itself says
)

// stamp is set by the linker in packages and images, which may be built without git.
var stamp string

// Module is the version of Tenon's module, be it the program or one of its dependencies.
func Module() string {
	if stamp != "" {
		return stamp
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		return in(build)
	}
	return unknown
}

func in(build *debug.BuildInfo) string {
	for _, module := range append(build.Deps, &build.Main) {
		if module.Path != modulePath {
			continue
		}
		if module.Replace != nil {
			module = module.Replace
		}
		if module.Version != "" {
			return module.Version
		}
	}
	return unknown
}
