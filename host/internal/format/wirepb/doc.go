// Package wirepb is host/wire/tenon.proto, compiled.
package wirepb

//go:generate go run -C ../../../../internal/protocol/gen . ../../.. host/wire/tenon.proto
