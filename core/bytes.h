#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace enginebench {

// Memory that is its own, or that a caller has lent. The latter is copied before any change.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::vector<std::byte> own) : own_(std::move(own)) {}  // NOLINT(*-explicit-*)
  explicit Bytes(std::span<const std::byte> copied) : own_(copied.begin(), copied.end()) {}
  // `lender` keeps that memory alive.
  Bytes(std::span<const std::byte> lent, std::shared_ptr<const void> lender)
      : lent_(lent), lender_(std::move(lender)) {}

  const std::byte* data() const { return lender_ ? lent_.data() : own_.data(); }
  size_t size() const { return lender_ ? lent_.size() : own_.size(); }
  const std::byte* begin() const { return data(); }
  const std::byte* end() const { return data() + size(); }
  const std::byte& operator[](size_t index) const { return data()[index]; }

  // What `to_change` would have to allocate.
  size_t lent_size() const { return lender_ ? lent_.size() : 0; }
  std::vector<std::byte>& to_change() {
    if (lender_) own_.assign(lent_.begin(), lent_.end());
    lender_.reset();
    return own_;
  }

 private:
  std::vector<std::byte> own_;
  std::span<const std::byte> lent_;
  std::shared_ptr<const void> lender_;
};

}  // namespace enginebench
