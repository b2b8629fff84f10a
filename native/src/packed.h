// A state in fewer bytes: in 8 or 4 bits, and without its filler. llama.cpp never sees this form. docs/storage.md gives
// its format.
#pragma once

#include "blob.h"

namespace kpedge {

constexpr size_t kPackedHeaderBytes = 16;

// Bits are 16, 8 or 4. Tensors that are not F16, and the state of recurrent layers, stay as they are.
std::vector<uint8_t> pack(const Blob& blob, const uint8_t* data, size_t size, uint32_t key_bits, uint32_t value_bits);

// The size of the blob that a packed state of `size` bytes expands to; 0 if it is not one. Reads only the header.
size_t expanded_size(const uint8_t* header, size_t size);

// Into room for expanded_size. The blob has yet to be parsed.
void expand(const uint8_t* data, size_t size, uint8_t* out);

}  // namespace kpedge
