package kernels

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// appending is Append. A row of its tiling is the bytes of one head of the output.
type appending struct {
	tiling
	old, fresh, out []byte
	kept            []int64
	heads, token    int
}

func appendTokens(r *Runner, call *abi.Call) error {
	old, fresh, kept, out := &call.Inputs[0], &call.Inputs[1], &call.Inputs[2], &call.Outputs[0]
	if width(out.DType) == 0 || !isLikeCache(old, out) || !isLikeCache(fresh, out) || !out.IsDense() || !kept.IsDense() || kept.Len() != out.Dims[0] {
		return errUnsuited
	}
	counts, most := abi.Elements[int64](bytesOf(kept)), int64(min(old.Dims[2], out.Dims[2]-fresh.Dims[2]))
	if slices.Min(counts) < 0 || slices.Max(counts) > most {
		return errUnsuited
	}
	token, all := out.DType.Size(out.Dims[3]), bytesOf(out)
	tiles := tilingOfArea(out.Dims[0]*out.Dims[1], out.Dims[2]*token, 4*r.streamingGrain(len(all)/4))
	r.appending = appending{tiles, bytesOf(old), bytesOf(fresh), all, counts, out.Dims[1], token}
	return r.team.For(tiles.count, &r.appending)
}

// isLikeCache reports whether x is dense, and differs from a cache only in its tokens.
func isLikeCache(x, cache *abi.View) bool {
	return len(x.Dims) == 4 && len(cache.Dims) == 4 && x.IsDense() && slices.Equal(x.Dims[:2], cache.Dims[:2]) && x.Dims[3] == cache.Dims[3]
}

func (w *appending) Do(task int, _ *workers.Worker) {
	b, oldSize, freshSize := w.block(task), len(w.old)/w.rows, len(w.fresh)/w.rows
	for row := b.row; row < b.row+b.rows; row++ {
		old := w.old[row*oldSize:][:int(w.kept[row/w.heads])*w.token]
		fresh := w.fresh[row*freshSize:][:freshSize]
		out := w.out[row*w.cols+b.col:][:b.cols]
		// The block may start in any of the three parts.
		skipped := min(b.col, len(old))
		out = out[copy(out, old[skipped:]):]
		clear(out[copy(out, fresh[min(b.col-skipped, len(fresh)):]):])
	}
}
