#include "container.h"

namespace kpedge {
namespace {

constexpr uint64_t kMagic = 0x0000000346554747;  // "GGUF", version 3.
constexpr uint64_t kMaxKeys = 256, kMaxParts = 1000000, kMaxString = 4096, kAlignment = 32;
constexpr uint32_t kVersion = 1;
constexpr uint32_t kU32 = 4, kString = 8;           // gguf_type
constexpr uint32_t kI8 = 24, kI32 = 26, kF64 = 28;  // ggml_type

struct Cursor {
    const Input& input;
    uint64_t offset = 0;

    template <typename T>
    T read() {
        T value;
        input.read(offset, &value, sizeof value);
        offset += sizeof value;
        return value;
    }

    std::string text(kpedge_status if_too_long = KPEDGE_DAMAGED) {
        const auto length = read<uint64_t>();
        require(length <= kMaxString, if_too_long);
        std::string found(static_cast<size_t>(length), '\0');
        input.read(offset, found.data(), found.size());
        offset += length;
        return found;
    }
};

uint64_t aligned(uint64_t offset) { return (offset + kAlignment - 1) / kAlignment * kAlignment; }

}  // namespace

Container::Container(std::unique_ptr<Input> input) : input_(std::move(input)) {
    Cursor in{*input_};
    const uint64_t size = input_->size();
    require(size >= sizeof kMagic && in.read<uint64_t>() == kMagic, KPEDGE_NOT_A_PACK);
    const auto parts = in.read<uint64_t>(), keys = in.read<uint64_t>();
    require(in.text(KPEDGE_NOT_A_PACK) == "general.architecture" && in.read<uint32_t>() == kString &&
                in.text(KPEDGE_NOT_A_PACK) == "kpedge-pack",
            KPEDGE_NOT_A_PACK);
    require(in.text() == "kpedge.version" && in.read<uint32_t>() == kU32, KPEDGE_DAMAGED);
    const auto version = in.read<uint32_t>();
    require(version <= kVersion, KPEDGE_NEWER_FORMAT);
    require(version > 0 && keys <= kMaxKeys && parts <= kMaxParts, KPEDGE_DAMAGED);

    for (uint64_t place = 2; place < keys; ++place) {
        const std::string key = in.text();
        const auto type = in.read<uint32_t>();
        require(type == kU32 || type == kString, KPEDGE_DAMAGED);
        if (type == kU32) numbers_[key] = in.read<uint32_t>();
        if (type == kString) texts_[key] = in.text();
    }

    // Each part follows the one before, so together they are never larger than the file.
    uint64_t end = 0;
    for (uint64_t place = 0; place < parts; ++place) {
        const std::string name = in.text();
        require(in.read<uint32_t>() == 1, KPEDGE_DAMAGED);  // Dimensions.
        const auto length = in.read<uint64_t>();
        const auto type = in.read<uint32_t>();
        require((type == kI8 || type == kI32 || type == kF64) && in.read<uint64_t>() == end, KPEDGE_DAMAGED);
        const uint64_t each = type == kI8 ? 1 : type == kI32 ? 4 : 8;
        require(end <= size && length <= (size - end) / each, KPEDGE_TRUNCATED);
        require(length <= SIZE_MAX / each, KPEDGE_OUT_OF_MEMORY);
        require(parts_.emplace(name, Part{end, static_cast<size_t>(length * each), place}).second, KPEDGE_DAMAGED);
        end = aligned(end + length * each);
    }
    start_ = aligned(in.offset);
    require(start_ + end <= size, KPEDGE_TRUNCATED);
    require(start_ + end == size, KPEDGE_DAMAGED);
}

uint32_t Container::number(const std::string& key) const { return numbers_.count(key) ? numbers_.at(key) : 0; }

std::string Container::text(const std::string& key) const { return texts_.count(key) ? texts_.at(key) : ""; }

size_t Container::bytes(const std::string& name) const { return parts_.count(name) ? parts_.at(name).bytes : 0; }

void Container::peek(const std::string& name, void* out, size_t count) const {
    require(count <= bytes(name), KPEDGE_TRUNCATED);
    input_->read(start_ + parts_.at(name).offset, out, count);
}

void Container::read(const std::string& name, void* out) const {
    const Part& part = parts_.at(name);
    Digest written;
    // The first part is the JSON, which has no entry.
    require(part.place > 0 && part.place <= bytes("checksums") / written.size(), KPEDGE_DAMAGED);
    const uint64_t entry = start_ + parts_.at("checksums").offset + (part.place - 1) * written.size();
    input_->read(entry, written.data(), written.size());
    input_->read(start_ + part.offset, out, part.bytes);
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION  // A fuzzer would never get past a checksum, though a forger can.
    Hasher hasher;
    hasher.add(out, part.bytes);
    require(hasher.finish() == written, KPEDGE_DAMAGED);
#endif
}

}  // namespace kpedge
