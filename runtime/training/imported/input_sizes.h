#pragma once

#include "runtime/data/outline.h"
#include "runtime/onnx/import.h"
#include "runtime/training/model_choice.h"

namespace enginebench {

// Such as "[n, 3, height, width]". A free size without a name is a question mark.
std::string describe_axes(const std::vector<onnx::Dimension>& example);

// The axis of an image's channels. Unset if the input is no image.
std::optional<size_t> channel_axis(const onnx::Input& input);

// Settles the sizes of an ONNX file's inputs. Only the user's own choice replaces one that is
// known.
class InputSizes {
 public:
  InputSizes(std::vector<onnx::Input> inputs, std::string model);

  // Throws for a flag that suits no input.
  void take_from(const ModelChoice& choice);
  // Throws for an array that cannot be that input.
  void take_from(const DataOutline& data);
  void take_from(const Model& earlier);
  // Throws for an array of tokens that the length in the file does not suit.
  void require_room_for_tokens(const DataOutline& data) const;
  // Of images and tokens. Throws if another size is still free.
  void take_usual(ImageSize image, const Notify& note);

  // Of one example, by the input's name.
  std::map<std::string, Shape> shapes() const;

 private:
  // Free axes of the same name follow.
  void set(onnx::Dimension& axis, int64_t size);
  void set_if_free(onnx::Dimension& axis, int64_t size);
  void set_shape(const std::string& name, const Shape& shape);
  bool set_image_size(ImageSize size);
  bool set_sequence_length(int64_t length);
  void take_array(onnx::Input& input, const Shape& example);
  // A mask is as long as the ids, even where the file gives that length another name.
  void follow_ids();

  std::vector<onnx::Input> inputs_;
  std::string model_;
};

}  // namespace enginebench
