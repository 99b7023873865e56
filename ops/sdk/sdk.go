// Package sdk carries the SDKs for ops, so that the tenon command can write and build
// an op with no checkout and no network.
package sdk

import "embed"

// Files has a folder for each language.
//
//go:embed go/op.go go/dtype.go go/sandbox.go go/native.go rust/Cargo.toml rust/src c
var Files embed.FS
