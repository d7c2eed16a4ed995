#pragma once

#include <functional>

#include "tests/support/files.h"

// Tiny models in the folders of transformers, made for tests.
namespace enginebench::test {

inline constexpr const char* kTinyVit =
    R"({"model_type":"vit","hidden_size":16,"num_hidden_layers":1,"num_attention_heads":2,"intermediate_size":24,)"
    R"("image_size":8,"patch_size":4,"id2label":{"0":"ant","1":"bee","2":"cat","3":"dog"}})";
inline constexpr const char* kTinyBert =
    R"({"model_type":"bert","architectures":["BertForMaskedLM"],"hidden_size":16,"num_hidden_layers":1,)"
    R"("num_attention_heads":2,"intermediate_size":24,"vocab_size":20,"max_position_embeddings":12})";
inline constexpr const char* kTinyGpt2 =
    R"({"model_type":"gpt2","n_embd":16,"n_layer":1,"n_head":2,"vocab_size":20,"n_positions":12})";

// With random weights, under the names that `rename` gives them. Returns the folder's path.
std::string write_hub_model(
    const TemporaryFolder& folder, const std::string& name, const std::string& config,
    const std::function<std::string(std::string)>& rename = std::identity());

}  // namespace enginebench::test
