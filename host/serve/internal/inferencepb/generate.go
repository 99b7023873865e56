// Package inferencepb has the messages of the Open Inference Protocol.
package inferencepb

//go:generate go run -C ../../../../internal/protocol/gen . ../../.. host/serve/internal/inferencepb/inference.proto
