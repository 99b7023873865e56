// The geometry of a window that slides over channels-last images.
#pragma once

#include "common.cuh"

// Corner is where one window starts, which may be in the padding.
struct Corner {
  int image, y, x;

  Corner() = default;

  INLINE Corner(const Window& w, int number) {
    x = peel(number, w.outWidth) * w.strideX - w.padLeft;
    y = peel(number, w.outHeight) * w.strideY - w.padTop;
    image = number;
  }

  // pixel returns the offset of the pixel under a tap, or -1 if that is outside the image.
  INLINE int pixel(const Window& w, int tapY, int tapX) const {
    // Being unsigned, a place before the image compares as one after it.
    const unsigned atY = y + tapY * w.dilationY, atX = x + tapX * w.dilationX;
    if (atY >= w.height || atX >= w.width) return -1;
    return ((image * w.height + atY) * w.width + atX) * w.channels.value;
  }
};
