#pragma once

#include <span>
#include <string>
#include <string_view>

// What becomes of each flag of tf_cnn_benchmarks.
namespace enginebench::cli {

struct TfFlag {
  enum class Support {
    works,      // through its entry in flags.cpp
    no_effect,  // accepted, and named once on stderr
    refused,    // unless it is given its default
  };
  enum class Type { boolean, number, text };

  std::string_view name;
  Type type;
  std::string_view default_value;  // empty if it has none
  Support support;
  std::string_view reason;
};

std::span<const TfFlag> tf_flags();
const TfFlag* find_tf_flag(std::string_view name);

// For a flag that tf_cnn_benchmarks itself removed, what to do today. Empty for any other name.
std::string_view advice_on_removed_flag(std::string_view name);

// All of the above as a Markdown page.
std::string tf_flags_page();

}  // namespace enginebench::cli
