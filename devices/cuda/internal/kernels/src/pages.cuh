// A decoder's pages. In each, a head has its keys as [features, tokens] and then its values as
// [tokens, features].
#pragma once

#include "common.cuh"

// Place has the offsets of the first features of one token's key and value.
struct Place {
  long long key, value;

  INLINE Place(const Pages& pages, long long page, int group, int token) {
    const int size = pages.tokens.value * pages.features;
    const long long head = page * pages.stride + 2 * group * size;
    key = head + token;
    value = head + size + token * pages.features;
  }
};

// loadStored reads up to four of the count elements at an offset. It has no branch, so a thread's
// loads can all be on their way at once.
template <class T> INLINE float4 loadStored(const Pages& pages, long long offset, int count, int stride) {
  const T* from = static_cast<const T*>(pages.data) + offset;
  const auto one = [&](int i) {
    const T x = i < count ? from[i * stride] : 0;
    if constexpr (sizeof(T) == 2) return fromFloat16(x);
    else return x;
  };
  return {one(0), one(1), one(2), one(3)};
}

INLINE void store(const Pages& pages, long long offset, float x) {
  if (pages.dtype == dtypeFloat16) {
    static_cast<Half*>(pages.data)[offset] = toFloat16(x);
  } else {
    static_cast<float*>(pages.data)[offset] = x;
  }
}

KERNEL(blockThreads) storePages(const StoreArgs args) {
  int token = threadNumber();
  if (token >= args.count) return;
  const int feature = peel(token, args.features), group = peel(token, args.groups);
  const long long slot = at(args.slots, token);
  if (slot < 0 || slot >= args.pages.count * args.pages.tokens.value) return raise(args.fault);
  int page = slot;
  const int within = peel(page, args.pages.tokens);
  const Place place(args.pages, page, group, within);
  store(args.pages, place.key + feature * args.pages.tokens.value, *locate(args.k, 0, token, group, feature));
  store(args.pages, place.value + feature, *locate(args.v, 0, token, group, feature));
}
