// XXH3-128 with the default secret, as Yann Collet's xxHash specification defines it for more than 240 bytes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace kpedge {

using Digest = std::array<uint8_t, 16>;

class Hasher {
  public:
    Hasher();
    void add(const void* data, size_t size);
    // Of all that was added, with zeros after it up to 256 bytes. The hasher is then used up.
    Digest finish();

  private:
    std::array<uint64_t, 8> lanes_;
    // The last stripe that the lanes have taken in, then what they have not.
    std::vector<uint8_t> held_;
    uint64_t length_ = 0;
};

}  // namespace kpedge
