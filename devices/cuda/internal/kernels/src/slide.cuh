// Pools and grouped convolutions. They do little arithmetic for each byte, so they are not
// tiled: a thread takes four channels of one window, and a warp reads whole pixels.
#pragma once

#include "functions.cuh"
#include "window.cuh"

KERNEL(blockThreads) pool(const SlideArgs args) {
  const Window& w = args.window;
  int number = threadNumber();
  const int channel = 4 * peel(number, args.quads);
  if (number >= args.windows) return;
  const Corner corner(w, number);
  const bool mean = args.function == funcMean;
  float4 y = splat(mean ? 0 : -infinity());
  int counted = 0;
  for (int tapY = 0; tapY < w.kernelHeight; tapY++) {
    for (int tapX = 0; tapX < w.kernelWidth.value; tapX++) {
      const int pixel = corner.pixel(w, tapY, tapX);
      if (pixel < 0) {
        counted += args.countPadding && corner.y + tapY * w.dilationY < w.height + w.padBottom &&
                   corner.x + tapX * w.dilationX < w.width + w.padRight;
        continue;
      }
      const float4 x = load4(args.image + (pixel + channel), args.outChannels - channel);
      y = mean ? y + x : each(y, x, [](float a, float b) { return greatest(a, b); });
      counted++;
    }
  }
  if (mean) y = y * splat(1.0f / counted);
  store4(args.out + (number * args.outChannels + channel), y, args.outChannels - channel);
}

// The weights are [taps, channels of a group, filters].
KERNEL(blockThreads) convolveGroups(const SlideArgs args) {
  const Window& w = args.window;
  int number = threadNumber();
  const int filter = 4 * peel(number, args.quads);
  if (number >= args.windows) return;
  const Corner corner(w, number);
  const auto firstChannel = [&](int i) {
    return min(filter + i, args.outChannels - 1) / args.groupFilters * args.groupChannels;
  };
  const int4 first = {firstChannel(0), firstChannel(1), firstChannel(2), firstChannel(3)};
  float4 y = splat(0);
  for (int tapY = 0; tapY < w.kernelHeight; tapY++) {
    for (int tapX = 0; tapX < w.kernelWidth.value; tapX++) {
      const int pixel = corner.pixel(w, tapY, tapX);
      if (pixel < 0) continue;
      const int tap = tapY * w.kernelWidth.value + tapX;
      const float* weights = args.weights + (tap * args.groupChannels * args.outChannels + filter);
      for (int channel = 0; channel < args.groupChannels; channel++) {
        const float* x = args.image + (pixel + channel);
        y = y + float4{x[first.x], x[first.y], x[first.z], x[first.w]} *
                    load4(weights + channel * args.outChannels, args.outChannels - filter);
      }
    }
  }
  finishQuad(args.out, args.outChannels, number, filter, y, args.epilogue);
}
