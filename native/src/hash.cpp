#include "hash.h"

#include <algorithm>

#include "blob.h"

namespace kpedge {
namespace {

using Lanes = std::array<uint64_t, 8>;

constexpr size_t kStripe = 64, kBlock = 1024, kShortest = 256, kPiece = 1 << 14;
constexpr uint64_t kPrime32 = 0x9e3779b1, kPrime1 = 0x9e3779b185ebca87, kPrime2 = 0xc2b2ae3d27d4eb4f;
constexpr char kSecret[] =
    "\xb8\xfe\x6c\x39\x23\xa4\x4b\xbe\x7c\x01\x81\x2c\xf7\x21\xad\x1c\xde\xd4\x6d\xe9\x83\x90\x97\xdb"
    "\x72\x40\xa4\xa4\xb7\xb3\x67\x1f\xcb\x79\xe6\x4e\xcc\xc0\xe5\x78\x82\x5a\xd0\x7d\xcc\xff\x72\x21"
    "\xb8\x08\x46\x74\xf7\x43\x24\x8e\xe0\x35\x90\xe6\x81\x3a\x26\x4c\x3c\x28\x52\xbb\x91\xc3\x00\xcb"
    "\x88\xd0\x65\x8b\x1b\x53\x2e\xa3\x71\x64\x48\x97\xa2\x0d\xf9\x4e\x38\x19\xef\x46\xa9\xde\xac\xd8"
    "\xa8\xfa\x76\x3f\xe3\x9c\x34\x3f\xf9\xdc\xbb\xc7\xc7\x0b\x4f\x1d\x8a\x51\xe0\x4b\xcd\xb4\x59\x31"
    "\xc8\x9f\x7e\xc9\xd9\x78\x73\x64\xea\xc5\xac\x83\x34\xd3\xeb\xc3\xc5\x81\xa0\xff\xfa\x13\x63\xeb"
    "\x17\x0d\xdd\x51\xb7\xf0\xda\x49\xd3\x16\x55\x26\x29\xd4\x68\x9e\x2b\x16\xbe\x58\x7d\x47\xa1\xfc"
    "\x8f\xf8\xb8\xd1\x7a\xd0\x31\xce\x45\xcb\x3a\x8f\x95\x16\x04\x28\xaf\xd7\xfb\xca\xbb\x4b\x40\x7e";

uint64_t secret(size_t offset) { return load<uint64_t>(reinterpret_cast<const uint8_t*>(kSecret) + offset); }

void take_stripe(Lanes& lanes, const uint8_t* stripe, size_t offset) {
    for (size_t i = 0; i < lanes.size(); ++i) {
        const uint64_t value = load<uint64_t>(stripe + 8 * i), keyed = value ^ secret(offset + 8 * i);
        lanes[i ^ 1] += value;
        lanes[i] += (keyed & UINT32_MAX) * (keyed >> 32);
    }
}

void take_stripes(Lanes& lanes, const uint8_t* data, size_t count) {
    Lanes own = lanes;  // The data cannot alias these, so they stay in registers.
    for (size_t n = 0; n < count; ++n) take_stripe(own, data + n * kStripe, 8 * n);
    lanes = own;
}

// The two halves of the 128-bit product, one over the other.
uint64_t folded_product(uint64_t a, uint64_t b) {
    const uint64_t a0 = a & UINT32_MAX, a1 = a >> 32, b0 = b & UINT32_MAX, b1 = b >> 32;
    const uint64_t middle = (a0 * b0 >> 32) + (a1 * b0 & UINT32_MAX) + a0 * b1;
    return (a * b) ^ (a1 * b1 + (a1 * b0 >> 32) + (middle >> 32));
}

uint64_t merge(const Lanes& lanes, size_t offset, uint64_t sum) {
    for (size_t i = 0; i < lanes.size(); i += 2) {
        sum += folded_product(lanes[i] ^ secret(offset + 8 * i), lanes[i + 1] ^ secret(offset + 8 * i + 8));
    }
    sum = (sum ^ sum >> 37) * 0x165667919e3779f9;
    return sum ^ sum >> 32;
}

}  // namespace

Hasher::Hasher()
    : lanes_{0xc2b2ae3d,         kPrime1, kPrime2, 0x165667b19e3779f9, 0x85ebca77c2b2ae63, 0x85ebca77,
             0x27d4eb2f165667c5, kPrime32},
      held_(kStripe) {}

void Hasher::add(const void* data, size_t size) {
    const auto* bytes = static_cast<const uint8_t*>(data);
    for (size_t done = 0; done < size; done += kPiece) {
        held_.insert(held_.end(), bytes + done, bytes + std::min(done + kPiece, size));
        size_t taken = 0;
        // The last block is treated otherwise, so a block waits until a byte follows it.
        for (; held_.size() - taken > kStripe + kBlock; taken += kBlock) {
            take_stripes(lanes_, held_.data() + kStripe + taken, kBlock / kStripe);
            for (size_t i = 0; i < lanes_.size(); ++i) {
                lanes_[i] = (lanes_[i] ^ lanes_[i] >> 47 ^ secret(128 + 8 * i)) * kPrime32;
            }
        }
        held_.erase(held_.begin(), held_.begin() + static_cast<std::ptrdiff_t>(taken));
    }
    length_ += size;
}

Digest Hasher::finish() {
    if (length_ < kShortest) {
        length_ = kShortest;
        held_.resize(kStripe + kShortest);
    }
    take_stripes(lanes_, held_.data() + kStripe, (held_.size() - kStripe - 1) / kStripe);
    take_stripe(lanes_, held_.data() + held_.size() - kStripe, 121);
    const uint64_t halves[] = {merge(lanes_, 117, ~(length_ * kPrime2)), merge(lanes_, 11, length_ * kPrime1)};
    Digest digest;
    for (size_t i = 0; i < digest.size(); ++i) digest[i] = static_cast<uint8_t>(halves[i / 8] >> (56 - i % 8 * 8));
    return digest;
}

}  // namespace kpedge
