package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/tenon-runtime/tenon/abi"
)

// drawWeights makes the external data of a model that hollow.py emptied. Each tensor has the mean
// and deviation of the real one, and the same values on every machine.
func drawWeights(model string) error {
	if _, err := os.Stat(model + ".weights"); err == nil {
		return nil
	}
	text, err := os.ReadFile(model + ".json")
	if err != nil {
		return err
	}
	var tensors []struct {
		Count           int
		Mean, Deviation float64
	}
	if err := json.Unmarshal(text, &tensors); err != nil {
		return fmt.Errorf("%s.json: %w", model, err)
	}
	total := 0
	for _, t := range tensors {
		total += t.Count
	}
	random, weights := rand.New(rand.NewPCG(3, 4)), make([]float32, 0, total)
	for _, t := range tensors {
		for range t.Count {
			weights = append(weights, float32(t.Mean+t.Deviation*random.NormFloat64()))
		}
	}
	return os.WriteFile(model+".weights", abi.Bytes(weights), 0o600)
}
