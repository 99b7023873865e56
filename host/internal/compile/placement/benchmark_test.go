package placement

import (
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func BenchmarkPlace(b *testing.B) {
	bert := transformer{layers: 14, width: 768, heads: 12}
	for _, c := range []struct {
		name             string
		searched, placed *trace
	}{
		{"transformer/as_searched", bert.trace(128), bert.trace(128)},
		{"transformer/longer", bert.trace(128), bert.trace(512)},
		{"mosaic", mosaic(200), mosaic(200)},
		{"chain", chain(1_000), chain(1_000)},
		{"chain", chain(10_000), chain(10_000)},
	} {
		b.Run(fmt.Sprintf("%s/%d", c.name, len(c.placed.sizes)), func(b *testing.B) {
			p := New(c.searched.lifetimes)
			order, peak := p.Search(b.Context(), c.searched.sizes, DefaultEffort), 0
			for b.Loop() {
				_, peak = p.Place(order, c.placed.sizes)
			}
			b.ReportMetric(float64(peak)/float64(p.LowerBound(c.placed.sizes)), "peak/bound")
		})
	}
}

func BenchmarkSearch(b *testing.B) {
	for name, c := range map[string]*trace{"mosaic/200": mosaic(200), "scatter/200": scatter(1, 200), "chain/10000": chain(10_000)} {
		b.Run(name, func(b *testing.B) {
			p := New(c.lifetimes)
			var order Order
			for b.Loop() {
				order = p.Search(b.Context(), c.sizes, DefaultEffort)
			}
			_, peak := p.Place(order, c.sizes)
			b.ReportMetric(float64(peak)/float64(p.LowerBound(c.sizes)), "peak/bound")
		})
	}
}

// BenchmarkInstances searches for a second on each of a folder of hard instances,
// all of which are known to fit in the same capacity.
func BenchmarkInstances(b *testing.B) {
	const variable, capacity, allowed = "TENON_PLANNER_INSTANCES", 1 << 20, 1.10
	folder := os.Getenv(variable)
	if folder == "" {
		// The testing package shows why a benchmark was skipped only with -v.
		fmt.Printf("%s is skipped: set %s to a folder of CSV files with columns id,lower,upper,size\n", b.Name(), variable)
		b.SkipNow()
	}
	paths, err := filepath.Glob(filepath.Join(folder, "*.csv"))
	if err != nil || len(paths) == 0 {
		b.Fatalf("%s names %s, which has no CSV files", variable, folder)
	}
	for _, path := range paths {
		b.Run(strings.TrimSuffix(filepath.Base(path), ".csv"), func(b *testing.B) {
			c := readInstance(b, path)
			p, worst := New(c.lifetimes), 0
			for b.Loop() {
				ctx, cancel := context.WithTimeout(b.Context(), time.Second)
				offsets, peak := p.Place(p.Search(ctx, c.sizes, math.MaxInt), c.sizes)
				cancel()
				c.check(b, offsets, peak)
				worst = max(worst, peak)
			}
			ratio := float64(worst) / capacity
			b.ReportMetric(ratio, "peak/capacity")
			if ratio > allowed {
				b.Errorf("the peak is %.3f times the capacity, and the target is %.2f", ratio, allowed)
			}
		})
	}
}

func readInstance(b *testing.B, path string) *trace {
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		b.Fatalf("%s: %v", path, err)
	}
	if len(rows) == 0 || strings.Join(rows[0], ",") != "id,lower,upper,size" {
		b.Fatalf("%s must start with the line id,lower,upper,size", path)
	}
	c := &trace{lifetimes: make([]Lifetime, len(rows)-1), sizes: make([]int, len(rows)-1)}
	for i, row := range rows[1:] {
		if _, err := fmt.Sscan(strings.Join(row[1:], " "), &c.lifetimes[i].Start, &c.lifetimes[i].End, &c.sizes[i]); err != nil {
			b.Fatalf("%s, line %d: %v", path, i+2, err)
		}
	}
	return c
}
