// Package native calls C libraries without cgo.
package native

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/ebitengine/purego"
)

// MissingSymbol is the error for a library that lacks a function, as an old one may.
type MissingSymbol struct{ Library, Symbol string }

func (e *MissingSymbol) Error() string { return fmt.Sprintf("%s has no %s", e.Library, e.Symbol) }

// Load opens a library for good, and fills the struct that table points to. Each of its fields
// with the tag `symbol` becomes the C function of that name. The function returns a status, of
// which failure makes the field's error unless it is zero.
func Load(library string, table any, failure func(symbol string, status int32) error) error {
	handle, err := open(library)
	if err != nil {
		return err
	}
	for field, value := range reflect.ValueOf(table).Elem().Fields() {
		symbol := field.Tag.Get("symbol")
		if symbol == "" {
			continue
		}
		address, err := lookUp(handle, symbol)
		if err != nil {
			return &MissingSymbol{library, symbol}
		}
		function := reflect.New(reflect.FuncOf(slices.Collect(field.Type.Ins()), []reflect.Type{reflect.TypeFor[int32]()}, false))
		purego.RegisterFunc(function.Interface(), address)
		value.Set(reflect.MakeFunc(field.Type, func(args []reflect.Value) []reflect.Value {
			status := int32(function.Elem().Call(args)[0].Int())
			if status == 0 {
				return success
			}
			err := failure(symbol, status)
			return []reflect.Value{reflect.ValueOf(&err).Elem()}
		}))
	}
	return nil
}

var success = []reflect.Value{reflect.Zero(reflect.TypeFor[error]())}
