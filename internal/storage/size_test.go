package storage

import "testing"

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "4096": 4096, "12 B": 12, "4GiB": 4 << 30, " 4 gib ": 4 << 30, "4Gi": 4 << 30, "4g": 4 << 30,
		"4 GB": 4e9, "4\u00a0GB": 4e9, "1.5GiB": 3 << 29, "0.1kB": 100, "512m": 512 << 20, "2TiB": 2 << 40, "010k": 10 << 10,
	} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v, want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "GiB", "-1", "1,5GiB", "1.5", "4 gigs", "4iB", "99999999999TiB"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("%q: got %d, want an error", text, got)
		}
	}
}
