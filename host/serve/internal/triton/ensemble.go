package triton

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/host/serve/internal/triton/configpb"
)

// maxJobs bounds a plan, which ensembles of ensembles could make exponentially long.
const maxJobs = 1024

// Members returns the names of the models that an ensemble's steps run. It is empty for
// any other folder, and for nil.
func (f *Folder) Members() (names []string) {
	if f != nil {
		for _, step := range f.steps() {
			names = append(names, step.GetModelName())
		}
	}
	return names
}

func (f *Folder) steps() []*configpb.Ensemble_Step { return f.config.GetEnsembleScheduling().GetStep() }

func checkEnsemble(c *configpb.Config) error {
	steps := c.GetEnsembleScheduling().GetStep()
	switch {
	case c.GetPlatform() != ensemblePlatform && c.GetEnsembleScheduling() == nil:
		return nil
	case c.GetPlatform() != ensemblePlatform || len(steps) == 0:
		return fmt.Errorf("an ensemble needs both the platform %q and steps in ensemble_scheduling", ensemblePlatform)
	case len(c.GetInput()) == 0 || len(c.GetOutput()) == 0:
		return errors.New("an ensemble needs an input and an output")
	case len(steps) > maxJobs:
		return fmt.Errorf("an ensemble may have at most %d steps", maxJobs)
	}
	var err error
	for _, step := range steps {
		err = cmp.Or(err, within("ensemble_scheduling", refuse(step, "model_namespace")))
	}
	return err
}

// addSteps appends the jobs of an ensemble's steps, each after those that give its inputs.
func (b *builder) addSteps(f *Folder, s *Signature, w wiring) error {
	if slices.Contains(b.enclosing, f.Path) {
		return errors.New("the ensemble is a step of itself")
	}
	b.enclosing = append(b.enclosing, f.Path)
	defer func() { b.enclosing = b.enclosing[:len(b.enclosing)-1] }()

	tensors := map[string]Port{} // by the ensemble's names for them
	for _, p := range s.Inputs {
		tensors[p.Name] = p
	}
	missing := func(step *configpb.Ensemble_Step) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Values(step.GetInputMap())), func(name string) bool {
			_, given := tensors[name]
			return given
		})
	}
	for left := slices.Clone(f.steps()); len(left) > 0; {
		next := slices.IndexFunc(left, func(step *configpb.Ensemble_Step) bool { return len(missing(step)) == 0 })
		if next < 0 {
			return fmt.Errorf("step %q waits for %q, which no input or earlier step gives", left[0].GetModelName(), missing(left[0]))
		}
		if err := b.addStep(left[next], tensors, w); err != nil {
			return fmt.Errorf("step %q: %w", left[next].GetModelName(), err)
		}
		left = slices.Delete(left, next, next+1)
	}
	for i, p := range s.Outputs {
		given, ok := tensors[p.Name]
		if !ok {
			return fmt.Errorf("no step gives the output %q", p.Name)
		} else if cmp.Or(given.DType, p.DType) != p.DType {
			return fmt.Errorf("output %q: its data_type is %v, and its step gives %v", p.Name, p.DType, given.DType)
		}
		if p.Labels == nil {
			s.Outputs[i].Labels = given.Labels
		}
	}
	return nil
}

// addStep appends one member's jobs, and adds what it gives to tensors.
func (b *builder) addStep(step *configpb.Ensemble_Step, tensors map[string]Port, w wiring) error {
	if len(b.Jobs) >= maxJobs {
		return fmt.Errorf("the ensemble has more than %d jobs", maxJobs)
	}
	member, version, err := b.repository.Member(step.GetModelName(), step.GetModelVersion())
	if err != nil {
		return err
	}
	inPlan := func(names map[string]string) map[string]string {
		renamed := map[string]string{}
		for own, name := range names {
			renamed[own] = cmp.Or(w.in[name], w.output(name))
		}
		return renamed
	}
	scope := fmt.Sprintf("%s%d:%s/", w.scope, len(b.Jobs)+1, step.GetModelName())
	s, err := b.add(member, version, wiring{scope, inPlan(step.GetInputMap()), inPlan(step.GetOutputMap())})
	if err != nil {
		return err
	}
	for _, own := range slices.Sorted(maps.Keys(step.GetInputMap())) {
		p, given := Find(s.Inputs, own), tensors[step.GetInputMap()[own]]
		if p == nil {
			return fmt.Errorf("input_map: the model has no input %q", own)
		} else if p.DType != 0 && cmp.Or(given.DType, p.DType) != p.DType {
			return fmt.Errorf("input_map: its input %q is %v, and is given %v", own, p.DType, given.DType)
		}
	}
	for _, p := range s.Inputs {
		if _, mapped := step.GetInputMap()[p.Name]; !mapped && !p.Optional {
			return fmt.Errorf("input_map lacks the input %q", p.Name)
		}
	}
	for _, own := range slices.Sorted(maps.Keys(step.GetOutputMap())) {
		p, name := Find(s.Outputs, own), step.GetOutputMap()[own]
		if p == nil {
			return fmt.Errorf("output_map: the model has no output %q", own)
		} else if _, taken := tensors[name]; taken {
			return fmt.Errorf("output_map: %q is already an input, or another output", name)
		}
		tensors[name] = *p
	}
	return nil
}
