package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"errandry/internal/scrub"
)

// Schema is a JSON Schema. It compiles on first use, because most of a large
// catalog is never run.
type Schema struct {
	doc      json.RawMessage
	compiled func() (*jsonschema.Schema, error)
}

// NewSchema wraps a schema document.
func NewSchema[T ~string | ~[]byte](doc T) *Schema {
	s := &Schema{doc: json.RawMessage(doc)}
	s.compiled = sync.OnceValues(s.compile)
	return s
}

func (s *Schema) compile() (*jsonschema.Schema, error) {
	const location = "errandry:///schema"
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(s.doc))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a $ref must not read files or the network
	if err := compiler.AddResource(location, doc); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

// Err says why the schema does not compile, if it does not.
func (s *Schema) Err() error {
	_, err := s.compiled()
	return err
}

// Validate checks a JSON value, and names each place that is wrong. A nil
// schema accepts everything, and one that does not compile accepts nothing.
func (s *Schema) Validate(value json.RawMessage) error {
	if s == nil {
		return nil
	}
	schema, err := s.compiled()
	if err != nil {
		return fmt.Errorf("the schema is invalid: %w", err)
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(value))
	if err != nil {
		return err
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(doc))
	if !ok {
		return nil
	}
	var causes []string
	for _, unit := range invalid.BasicOutput().Errors {
		place := strings.ReplaceAll(strings.TrimPrefix(unit.InstanceLocation, "/"), "/", ".")
		causes = append(causes, strings.TrimPrefix(place+": "+unit.Error.String(), ": "))
	}
	return errors.New(scrub.Line(strings.Join(causes, "; "), 1000))
}

// MarshalJSON returns the document.
func (s *Schema) MarshalJSON() ([]byte, error) { return s.doc, nil }

// UnmarshalJSON takes a document.
func (s *Schema) UnmarshalJSON(doc []byte) error {
	*s = *NewSchema(bytes.Clone(doc))
	return nil
}
