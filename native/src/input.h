// Bytes in a file or in the caller's memory. Every read is checked against their length, and any thread may read.
#pragma once

#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>

#include "blob.h"

namespace kpedge {

class Input {
  public:
    Input(const void* data, size_t size) : data_(static_cast<const uint8_t*>(data)), size_(size) {}

    explicit Input(const std::string& utf8_path) {
        const auto path = std::filesystem::u8path(utf8_path);
        std::error_code error;
        require(std::filesystem::is_regular_file(path, error), KPEDGE_UNREADABLE);
        file_.open(path, std::ios::binary | std::ios::ate);
        require(file_.good(), KPEDGE_UNREADABLE);
        size_ = static_cast<uint64_t>(file_.tellg());
    }

    uint64_t size() const { return size_; }

    void read(uint64_t offset, void* out, size_t count) const {
        require(offset <= size_ && count <= size_ - offset, KPEDGE_TRUNCATED);
        if (count == 0) return;
        if (data_) {
            std::memcpy(out, data_ + offset, count);
            return;
        }
        const std::lock_guard<std::mutex> lock(reading_);
        file_.clear();
        if (offset != position_) file_.seekg(static_cast<std::streamoff>(offset));  // It empties the buffer.
        file_.read(static_cast<char*>(out), static_cast<std::streamsize>(count));
        position_ = file_ ? offset + count : UINT64_MAX;
        require(!file_.fail(), KPEDGE_UNREADABLE);
    }

  private:
    const uint8_t* data_ = nullptr;
    uint64_t size_ = 0;
    mutable std::mutex reading_;
    mutable std::ifstream file_;
    mutable uint64_t position_ = UINT64_MAX;
};

}  // namespace kpedge
