#pragma once

#include <cstdint>

namespace dagweft::onednn {

/// Hides how the address came about, so that the compiler keeps it as it is in one register.
template <class Element>
[[gnu::always_inline]] inline Element* opaque(Element* address) {
  asm("" : "+r"(address));
  return address;
}

/// Steps through evenly spaced places in unrolled code. The compiler would otherwise work out all
/// of their addresses ahead of the enclosing loop, and keep them on the stack.
template <class Element>
struct Stepper {
  Element* place;
  int64_t stride;

  [[gnu::always_inline]] Element* next() {
    Element* current = place;
    place = opaque(place + stride);
    return current;
  }
};

template <class Element>
Stepper(Element*, int64_t) -> Stepper<Element>;

}  // namespace dagweft::onednn
