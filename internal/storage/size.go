package storage

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// FormatSize writes a number of bytes for a person, such as "1.5 MiB".
func FormatSize(bytes int) string {
	size, unit := float64(bytes), "B"
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB", "PiB"} {
		if size < 1024 {
			break
		}
		size, unit = size/1024, next
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + unit
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)[\s\p{Zs}]*(?:([kmgt])(i?b?)|b|bytes)?$`)

// ParseSize reads a number of bytes with an optional unit, in any case. KB, MB, GB
// and TB are powers of 1000. KiB, Ki, K and their kin are powers of 1024.
func ParseSize(text string) (int64, error) {
	match := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return 0, fmt.Errorf(`expected a size such as "4GiB", "1.5 GB" or "512m", got %q`, text)
	}
	size, _ := new(big.Rat).SetString(match[1])
	prefix, base := match[2], int64(1024)
	if match[3] == "b" {
		base = 1000
	}
	if prefix == "" && !size.IsInt() {
		return 0, fmt.Errorf("the size %q is not a whole number of bytes: give it a unit", text)
	}
	for range strings.Index(" kmgt", prefix) {
		size.Mul(size, big.NewRat(base, 1))
	}
	whole := new(big.Int).Quo(size.Num(), size.Denom())
	if !whole.IsInt64() {
		return 0, fmt.Errorf("the size %q is too large", text)
	}
	return whole.Int64(), nil
}
