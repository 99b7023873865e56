package kernels

// block is a rectangle of a matrix.
type block struct{ row, col, rows, cols int }

// tiling cuts a matrix into blocks, which are numbered row by row.
type tiling struct {
	rows, cols, blockRows, blockCols int
	across, count                    int
}

func newTiling(rows, cols, blockRows, blockCols int) tiling {
	across := ceilDiv(cols, blockCols)
	return tiling{rows, cols, blockRows, blockCols, across, across * ceilDiv(rows, blockRows)}
}

// tilingOfArea makes blocks as wide as they can be, of about the given area at most.
func tilingOfArea(rows, cols, area int) tiling {
	if rows*cols <= area { // so small that the divisions below would show
		return tiling{rows, cols, rows, cols, 1, 1}
	}
	blockCols := cols
	if cols > area {
		blockCols = roundUp(evenly(cols, area), 16)
	}
	return newTiling(rows, cols, evenly(rows, max(1, area/blockCols)), blockCols)
}

func (t *tiling) block(i int) block {
	if t.count == 1 {
		return block{0, 0, t.rows, t.cols}
	}
	row, col := i/t.across*t.blockRows, i%t.across*t.blockCols
	return block{row, col, min(t.blockRows, t.rows-row), min(t.blockCols, t.cols-col)}
}

// tasksPerThread leaves enough tasks for quick threads to relieve slow ones.
const tasksPerThread = 8

// grain is how much of some total work a task should take, within limits: below the
// least, sharing costs more than it saves.
func (e *Engine) grain(total, least, most int) int {
	if e.threads == 1 {
		return most
	}
	return min(max(ceilDiv(total, e.threads*tasksPerThread), least), most)
}

// streamingGrain is the grain of a kernel that does little with each element.
func (e *Engine) streamingGrain(elements int) int { return e.grain(elements, 4<<10, 32<<10) }

// transposeWidth keeps the cache lines that a transposing block reads in L1.
const transposeWidth = 64

// streamingTiling cuts up a matrix for such a kernel. One that transposes needs
// blocks that are long both ways.
func (e *Engine) streamingTiling(rows, cols int, transposes bool) tiling {
	area := e.streamingGrain(rows * cols)
	if !transposes {
		return tilingOfArea(rows, cols, area)
	}
	blockRows := min(rows, area/min(cols, transposeWidth))
	return newTiling(rows, cols, roundUp(blockRows, 16), roundUp(area/blockRows, 16))
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
func roundUp(a, b int) int { return ceilDiv(a, b) * b }

// evenly returns the size that cuts total into the fewest equal parts within a limit.
func evenly(total, limit int) int { return ceilDiv(total, ceilDiv(total, limit)) }
