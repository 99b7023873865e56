package storage

import (
	"fmt"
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
