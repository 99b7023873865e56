// Which queries and keys a block of attention takes, and how it fetches them.
#pragma once

#include "packed.cuh"
#include "pages.cuh"

constexpr int tileKeys = 64;

// Tile is padded so that eight threads that go down a column meet every bank once.
template <int rows, int width> struct alignas(16) Tile {
  float elements[rows][width + 4];

  // fill stores the four elements that load(row, column) gives, everywhere. Neighbouring threads go
  // along a row or, for a matrix that lies transposed, down a column.
  template <bool down = false, class Load> INLINE void fill(Load load) {
    constexpr int quads = width / 4, passes = rows * quads / attentionThreads;
    const int row = down ? threadIdx.x % rows : threadIdx.x / quads, column = 4 * (down ? threadIdx.x / rows : threadIdx.x % quads);
    constexpr int rowStep = down ? 0 : attentionThreads / quads, columnStep = down ? 4 * attentionThreads / rows : 0;
    float4 loaded[passes];
#pragma unroll
    for (int i = 0; i < passes; i++) loaded[i] = load(row + i * rowStep, column + i * columnStep);
#pragma unroll
    for (int i = 0; i < passes; i++) quad(&elements[row + i * rowStep][column + i * columnStep]) = loaded[i];
  }
};

// Query is one head of one of a row's tokens.
struct Query {
  int token, head;
};

// Task is a block's work. The queries that share a group's keys are numbered by token and then by
// head, and a tile is a run of those slots. So a key is read once for all the heads of its group.
struct Task {
  int row, batch = 0, start = 0;  // a row is an item of a batch, or starts at a packed token
  int group, slice, split;
  int firstSlot, slots;  // of the tile, and how many of it exist
  int firstPosition;     // of the row's first query
  int firstKey, endKey;  // that some query of the tile sees

  // find reports whether the block has any queries. All its threads get the same answer.
  INLINE bool find(const AttentionArgs& args, int tileSlots) {
    const int heads = args.headsOfOneGroup.value;
    split = blockIdx.x;
    int tile = peel(split, args.tiles), queries = args.queries;
    slice = peel(split, args.slices), group = peel(split, args.groups);
    long long length = args.keys;
    if (args.rows.offsets.data) {
      checkOffsets(args.rows);
      if (args.rows.count == 0) return false;
      // Each row has a spare tile, so that its first follows from its offset alone.
      const auto firstTile = [&](int r) { return startOf(args.rows, r) * heads / tileSlots + r; };
      row = 0;
      for (int end = args.rows.count; end - row > 1;) {
        const int middle = row + (end - row) / 2;
        if (firstTile(middle) <= tile) row = middle;
        else end = middle;
      }
      tile -= firstTile(row);
      start = startOf(args.rows, row);
      length = queries = startOf(args.rows, row + 1) - start;
    } else {
      row = tile;
      tile = peel(row, args.rowTiles);
      batch = row;
    }
    if (tile < 0 || queries <= 0 || tile > (queries * heads - 1) / tileSlots) return false;
    firstSlot = tile * tileSlots, slots = min(queries * heads - firstSlot, tileSlots);

    if (args.lengths.data) {
      length = at(args.lengths, row);
      if (length < (args.ahead < maxElements ? queries : 1) || length > args.keys) return raise(args.rows.fault), false;
    }
    firstPosition = length - queries;
    const long long first = firstPosition + query(args, 0).token, last = firstPosition + query(args, slots - 1).token;
    firstKey = max(first - args.behind, 0ll), endKey = args.ahead < maxElements ? min(last + 1 + args.ahead, length) : length;
    if (args.peaks) firstKey = max(firstKey, split * splitKeys), endKey = min(endKey, (split + 1) * splitKeys);
    return true;
  }

  // query repeats the last for the slots that do not exist.
  INLINE Query query(const AttentionArgs& args, int slot) const {
    int token = firstSlot + min(slot, slots - 1);
    const int head = group * args.headsOfOneGroup.value + peel(token, args.headsOfOneGroup);
    return {token, head};
  }

  INLINE bool sees(int key) const { return key >= firstKey && key < endKey; }

  // placeOf has negative offsets for a key that must not be read.
  INLINE Place placeOf(const AttentionArgs& args, int key) const {
    int entry = key;
    const int token = peel(entry, args.pages.tokens);
    long long page = -1;
    if (sees(key)) {
      page = args.table.data[row * args.tableStride + entry * args.table.stride];
      if (page < 0 || page >= args.pages.count) raise(args.rows.fault), page = -1;
    }
    return Place(args.pages, page, group, token);
  }

  // fillInLine fetches a tile of keys or values that are not in pages.
  template <class T> INLINE void fillInLine(T& tile, const Heads& x, int key, int feature, int features) const {
    tile.fill([&](int i, int j) {
      const int count = sees(key + i) ? features - feature - j : 0;
      return load4(count > 0 ? locate(x, batch, start + key + i, group, feature + j) : x.data, count, x.feature);
    });
  }
};

// fillFromPages fetches a tile of keys or values. placeOf(i) is the offset of the tile's row i.
template <bool keys, class T, class F> INLINE void fillFromPages(T& tile, const Pages& pages, int feature, F placeOf) {
  const int stride = keys ? pages.tokens.value : 1;
  const auto fill = [&](auto element) {
    tile.template fill<keys>([&](int i, int j) {
      const long long place = placeOf(i);
      return loadStored<decltype(element)>(pages, place + (feature + j) * stride, place < 0 ? 0 : pages.features - feature - j, stride);
    });
  };
  if (pages.dtype == dtypeFloat16) fill(Half());
  else fill(float());
}
