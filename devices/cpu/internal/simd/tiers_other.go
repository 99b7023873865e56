//go:build !amd64

package simd

func vectorTiers() []*Tier { return nil }
