//go:build !amd64 && !arm64

package simd

func vectorTiers() []*Tier { return nil }
