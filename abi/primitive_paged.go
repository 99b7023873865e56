package abi

// The primitives over pages, which hold a decoder's keys and values from one run to the next.
//
// Pages are [N, L, G, 2, P, D], of Float32 or Float16, and always dense: N pages, each with L
// layers of G heads. A head has the keys of P tokens, transposed to [D, P], and then their
// values, as [P, D]. What has never been stored is arbitrary, and must change no result.

func init() { define(StorePages{}, PagedAttention{}) }

// StorePages takes the pages, Float32 keys and values [T, G, D], and Int64 slots [T]. It stores
// token t as token slots[t] mod P of page slots[t] / P, and touches nothing else. The slots
// must differ. One that is negative, or past the last page, is a [DataError].
type StorePages struct {
	Layer int `json:"layer"`
}

// PagedAttention is [PackedAttention] whose keys and values are in pages.
//
// It takes Float32 q [T, H, D], the pages, a table [n, W], the offsets [n+1] of the queries'
// rows, lengths [n] and, if Biased, a bias [H, 2R+1], and gives [T, H, D]. Row r has lengths[r]
// keys, of which key j is token j mod P of page table[r, j / P]. Its queries stand at the last
// of those positions.
//
// A row that has queries needs at least one key, or one for each query if any can be hidden,
// and at most W·P. Each page with a key that one of them sees must exist. Anything else is a
// [DataError]; the table's other entries are not read.
//
// A query's result has the same bits whatever the other queries are, in its row or another.
type PagedAttention struct {
	PackedAttention
	Layer int `json:"layer"`
}

func (StorePages) traits() Traits     { return Strided | Updates }
func (PagedAttention) traits() Traits { return Strided }
