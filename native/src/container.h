// The part of GGUF that a .kpack uses: numbers and strings by key, then named runs of numbers. See docs/kpack.md.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <type_traits>

#include "hash.h"
#include "input.h"

namespace kpedge {

class Container {
  public:
    explicit Container(std::unique_ptr<Input> input);

    // 0 and "" for a key that the file lacks.
    uint32_t number(const std::string& key) const;
    std::string text(const std::string& key) const;

    // 0 for a part that the file lacks.
    size_t bytes(const std::string& name) const;
    // The first `count` bytes of a part, unchecked.
    void peek(const std::string& name, void* out, size_t count) const;
    // Into room for bytes(name). Checks the checksum.
    void read(const std::string& name, void* out) const;

    template <typename Row>
    std::vector<Row> rows(const std::string& name) const {
        static_assert(std::is_trivially_copyable_v<Row>);
        require(bytes(name) % sizeof(Row) == 0, KPEDGE_DAMAGED);
        std::vector<Row> found(bytes(name) / sizeof(Row));
        if (!found.empty()) read(name, found.data());
        return found;
    }

  private:
    struct Part {
        uint64_t offset;
        size_t bytes;
        uint64_t place;
    };

    std::unique_ptr<Input> input_;
    std::map<std::string, uint32_t> numbers_;
    std::map<std::string, std::string> texts_;
    std::map<std::string, Part> parts_;
    uint64_t start_ = 0;
};

}  // namespace kpedge
