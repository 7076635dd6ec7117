package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// maxListItems keeps a body of many tiny items from growing in memory.
const maxListItems = 10_000

// decodeStrict fills the struct at target from one JSON object. Unlike
// encoding/json, it never guesses: a name that is unknown, in another letter case
// or given twice is refused by name, and so are bytes that are not UTF-8.
func decodeStrict(data []byte, target any) error {
	data = bytes.TrimSpace(data)
	switch {
	case len(data) == 0:
		return badJSON("the body is empty; send a JSON object")
	case !utf8.Valid(data):
		return badJSON("the body is not UTF-8")
	case !json.Valid(data):
		return badJSON("the body is not JSON: %v", json.Unmarshal(data, new(struct{})))
	case data[0] != '{':
		return badJSON("expected a JSON object")
	}
	return decodeValue(json.NewDecoder(bytes.NewReader(data)), reflect.ValueOf(target).Elem(), "")
}

// decodeValue reads the next value of valid JSON; name says where it is, for errors.
func decodeValue(decoder *json.Decoder, target reflect.Value, name string) error {
	if _, custom := target.Addr().Interface().(json.Unmarshaler); !custom {
		switch target.Kind() {
		case reflect.Struct:
			return decodeGroup(decoder, '{', target, name, decodeFields)
		case reflect.Slice:
			return decodeGroup(decoder, '[', target, name, decodeItems)
		case reflect.Int:
			return decodeNumber(decoder, target, name)
		}
	}
	return namingField(name, decoder.Decode(target.Addr().Interface()))
}

// decodeNumber takes "" for absent, as every other kind of field does.
func decodeNumber(decoder *json.Decoder, target reflect.Value, name string) error {
	var text json.RawMessage
	if err := decoder.Decode(&text); err != nil || string(text) == `""` {
		return namingField(name, err)
	}
	return namingField(name, json.Unmarshal(text, target.Addr().Interface()))
}

func namingField(name string, err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return badField("%s must be %s", name, describe(mismatch.Type))
	} else if err != nil {
		return badField("%s %v", name, err)
	}
	return nil
}

func decodeGroup(decoder *json.Decoder, opening json.Delim, target reflect.Value, name string, members func(*json.Decoder, reflect.Value, string) error) error {
	token, err := decoder.Token()
	switch {
	case err == nil && (token == nil || token == ""):
		return nil
	case token != opening:
		return badField("%s must be %s", name, describe(target.Type()))
	}
	if err := members(decoder, target, name); err != nil {
		return err
	}
	_, err = decoder.Token()
	return err
}

func decodeFields(decoder *json.Decoder, target reflect.Value, parent string) error {
	if parent != "" {
		parent += "."
	}
	names, indexes := knownFieldsOf(target.Type())
	seen := make([]bool, len(names))
	for decoder.More() {
		token, _ := decoder.Token()
		name, _ := token.(string)
		i := slices.Index(names, name)
		if i < 0 {
			return badField("unknown field %.80q; the fields are %s", parent+name, strings.Join(names, ", "))
		}
		if seen[i] {
			return badField("field %q is given twice", parent+name)
		}
		seen[i] = true
		if err := decodeValue(decoder, target.FieldByIndex(indexes[i]), parent+name); err != nil {
			return err
		}
	}
	return nil
}

// knownFields spares a batch the reflection for each of its items.
var knownFields sync.Map // of reflect.Type to func() ([]string, [][]int)

func knownFieldsOf(structure reflect.Type) (names []string, indexes [][]int) {
	known, ok := knownFields.Load(structure)
	if !ok {
		known, _ = knownFields.LoadOrStore(structure, sync.OnceValues(func() ([]string, [][]int) { return fieldsOf(structure) }))
	}
	return known.(func() ([]string, [][]int))()
}

// fieldsOf lists a struct's JSON names, those of embedded structs included.
func fieldsOf(structure reflect.Type) (names []string, indexes [][]int) {
	for field := range structure.Fields() {
		if field.Anonymous {
			inner, innerIndexes := fieldsOf(field.Type)
			names = append(names, inner...)
			for _, index := range innerIndexes {
				indexes = append(indexes, slices.Concat(field.Index, index))
			}
		} else if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names, indexes = append(names, name), append(indexes, field.Index)
		}
	}
	return names, indexes
}

func decodeItems(decoder *json.Decoder, target reflect.Value, name string) error {
	target.Set(reflect.MakeSlice(target.Type(), 0, 0)) // an empty list is not an absent one
	for i := 0; decoder.More(); i++ {
		if i == maxListItems {
			return tooLarge("%s has too many items", name)
		}
		target.Grow(1)
		target.SetLen(i + 1)
		if err := decodeValue(decoder, target.Index(i), name+"["+strconv.Itoa(i)+"]"); err != nil {
			return err
		}
	}
	return nil
}

func describe(wanted reflect.Type) string {
	switch wanted.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct:
		return "an object"
	default:
		return "a whole number within range"
	}
}

// change is a field of a PATCH, where null clears and absence leaves alone.
type change[T any] struct{ value *T }

func (c *change[T]) UnmarshalJSON(data []byte) error {
	c.value = new(T)
	return json.Unmarshal(data, c.value)
}
