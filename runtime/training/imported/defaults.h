#pragma once

#include "models/recipe.h"

// How to train a network of which nothing is known but its graph and weights.
namespace enginebench {

// For training from the start. It has no objectives.
Recipe recipe_for_imported(const Model& model);

// The same for a pilot, which trains as Donkey Car's own do.
Recipe recipe_for_imported_pilot(const Model& model);

// From now on, photos are squashed to the model's size, and nothing is cut off.
void show_whole_photos(Preprocessing& preprocessing);

// Those of the built-in mlp. An epoch of a table has so few steps that it takes many.
void use_table_defaults(Recipe& recipe);

// Whether fine-tuning's low rate and few epochs suit it. Its weights are known to be trained, or
// else those of the file are looked at.
bool suits_fine_tuning(const Model& model, bool is_known_to_be_trained);

}  // namespace enginebench
