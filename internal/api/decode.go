package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"errandry/internal/fault"
	"errandry/internal/scrub"
)

// Decode reads a call's arguments strictly, and words what is wrong for a model.
func Decode(doc json.RawMessage, args any) error {
	if len(doc) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(doc))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(args)
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name := cmp.Or(wrong.Field, "the arguments")
		return fault.New(fault.InvalidInput, "%s must be %s, not %.32s", name, jsonType(wrong.Type), wrong.Value)
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fault.New(fault.InvalidInput, "there is no argument %s; there are: %s", scrub.Line(name, 64), argumentNames(args))
	}
	return fault.New(fault.InvalidInput, "the arguments are not valid JSON: %w", err)
}

func jsonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}

func argumentNames(args any) string {
	var names []string
	for _, field := range reflect.VisibleFields(reflect.TypeOf(args).Elem()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}
