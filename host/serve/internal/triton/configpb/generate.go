// Package configpb has the schema of Triton's config.pbtxt.
package configpb

//go:generate go run -C ../../../../../internal/protocol/gen . ../../.. host/serve/internal/triton/configpb/config.proto
