package registry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

type executorFile struct {
	headerFile  `yaml:",inline"`
	programFile `yaml:",inline"`

	Adapter        string         `yaml:"adapter"`
	Roles          []string       `yaml:"roles"`
	SupportedTypes []string       `yaml:"supportedTypes"`
	Operations     operationFiles `yaml:"operations"`
	Settings       yaml.Node      `yaml:"settings"`
}

// operationFile holds what a manifest changes about an operation.
type operationFile struct {
	policyFile `yaml:",inline"`

	Name        located   `yaml:"name"`
	Input       yaml.Node `yaml:"input"` // a JSON Schema
	InputSchema yaml.Node `yaml:"inputSchema"`
	Inputs      params    `yaml:"inputs"` // or parameters, as a block declares them
	Trust       located   `yaml:"trust"`

	schema *Schema
}

type operationFiles []operationFile

func (ops *operationFiles) UnmarshalYAML(node *yaml.Node) (err error) {
	*ops, err = decodeNamed(node, func(op *operationFile) *located { return &op.Name })
	return err
}

func parseExecutor(m Manifest) (*Executor, error) {
	var file executorFile
	if err := decode(m.text, &file, rejectTypos); err != nil {
		return nil, err
	}
	executor := &Executor{
		Manifest: m, Adapter: cmp.Or(fold(file.Adapter), Script),
		Roles: lowered(file.Roles), SupportedTypes: lowered(file.SupportedTypes),
		Command: file.Command, Env: file.Env, overrides: file.Operations,
	}
	if err := file.apply(&executor.Manifest); err != nil {
		return nil, err
	}
	switch {
	case executor.Adapter == Script && len(executor.SupportedTypes)+len(executor.Roles) == 0:
		return nil, &Problem{Message: "the executor has neither supportedTypes nor roles", Hint: "add, for example, supportedTypes: [skill]"}
	case executor.Adapter != Script && len(executor.SupportedTypes) > 0:
		return nil, &Problem{Message: "only the script adapter runs capabilities", Hint: "remove supportedTypes, or adapter"}
	case file.Settings.Kind == yaml.MappingNode:
		executor.Settings = toJSON(asWritten(&file.Settings))
	case !file.Settings.IsZero() && !isNull(&file.Settings):
		return nil, problemAt(&file.Settings, "settings must hold keys and values")
	}
	for i := range executor.overrides {
		if err := executor.overrides[i].compile(); err != nil {
			return nil, err
		}
	}
	var err error
	executor.EntryPoint, err = file.entryPoint()
	return executor, err
}

func lowered(list []string) []string {
	for i, word := range list {
		list[i] = strings.ToLower(strings.TrimSpace(word))
	}
	return list
}

func (f *operationFile) compile() (err error) {
	if f.Trust.text != "" {
		if f.Trust.text, err = f.Trust.choose("trust", Trusted, Untrusted); err != nil {
			return err
		}
	}
	for _, node := range []*yaml.Node{&f.Input, &f.InputSchema} {
		if !node.IsZero() {
			f.schema = NewSchema(toJSON(node))
			if err := f.schema.Err(); err != nil {
				return problemAt(node, "this is not a valid JSON Schema: %.300s", strings.Join(strings.Fields(err.Error()), " "))
			}
			return nil
		}
	}
	f.schema, err = f.Inputs.schema(inward)
	return err
}

// operationsOn lays the executor's operations over its adapter's. Only a script
// can do something that its adapter has never heard of.
func (e *Executor) operationsOn(adapter *AdapterSpec) ([]Operation, error) {
	operations := slices.Clone(adapter.Operations)
	index := func(name string) int {
		return slices.IndexFunc(operations, func(op Operation) bool { return op.Name == name })
	}
	for _, own := range e.Operations {
		if at := index(own.Name); at >= 0 {
			operations[at] = own
		} else {
			operations = append(operations, own)
		}
	}
	for _, file := range e.overrides {
		at := index(file.Name.text)
		if at < 0 && e.Adapter != Script {
			var names []string
			for _, op := range operations {
				names = append(names, op.Name)
			}
			return nil, file.Name.problem("the %s adapter has no operation %.64q", e.Adapter, file.Name.text).hint(fmt.Sprintf("it has %q", names))
		}
		if at < 0 {
			at, operations = len(operations), append(operations, Operation{Name: file.Name.text, Timeout: DefaultTimeout})
		}
		op := &operations[at]
		op.Input, op.Confirm = cmp.Or(file.schema, op.Input), cmp.Or(file.Confirm, op.Confirm)
		op.Timeout, op.Trust = cmp.Or(time.Duration(file.Timeout), op.Timeout), cmp.Or(file.Trust.text, op.Trust)
		op.ReadOnly = *cmp.Or(file.ReadOnly, &op.ReadOnly)
	}
	return operations, nil
}

// DefaultTimeout is how long a script may run, unless its manifest says otherwise.
const DefaultTimeout = 5 * time.Minute
