package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
)

// taskFlags are the flags of every command that takes a checkpoint.
type taskFlags struct {
	name string
	set  []string
}

func (f *taskFlags) addTo(command *cobra.Command) {
	command.Flags().StringVar(&f.name, "task", "", "use a checkpoint for `TASK`, such as embed or zero-shot (default: what it was made for)")
	f.addSettingsTo(command)
}

func (f *taskFlags) addSettingsTo(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.set, "set", nil, "give a checkpoint's task the setting `KEY=VALUE`, such as truncate=true")
}

func (f *taskFlags) loadOptions() ([]host.LoadOption, error) {
	settings := host.Settings{}
	for _, argument := range f.set {
		key, value, ok := strings.Cut(argument, "=")
		switch {
		case !ok || key == "":
			return nil, usagef("expected --set KEY=VALUE, got %q", argument)
		case settings[key] != nil:
			return nil, usagef(`--set gives %s twice; a list is written as in 'stop=["a", "b"]'`, key)
		case key == "logprobs":
			return nil, usagef("no command prints logprobs; ask for them in Go, or in a request to `tenon serve`")
		}
		settings[key] = value
	}
	return []host.LoadOption{host.ForTask(f.name), host.Defaults(settings)}, nil
}

// parsePairs reads the arguments of a flag that takes KEY=VALUE. The last of a key wins.
func parsePairs(flag string, arguments []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, argument := range arguments {
		key, value, ok := strings.Cut(argument, "=")
		if !ok || key == "" {
			return nil, usagef("expected %s KEY=VALUE, got %q", flag, argument)
		}
		pairs[key] = value
	}
	return pairs, nil
}
