// Package lists makes one slice from another, which package slices does not.
package lists

// Map returns what f makes of each item, calling it in order. The result is never nil.
func Map[From, To any](list []From, f func(From) To) []To {
	mapped := make([]To, len(list))
	for i, item := range list {
		mapped[i] = f(item)
	}
	return mapped
}

type number interface {
	int | int64 | float32 | float64
}

// Convert returns numbers as another type. The result is never nil.
func Convert[To, From number](list []From) []To {
	return Map(list, func(n From) To { return To(n) })
}
