#include "tools/cli/class_scores.h"

namespace enginebench::cli {
namespace {

struct ClassScore {
  double share_of(int64_t all) const {
    return static_cast<double>(right) / static_cast<double>(all);
  }
  double f1() const { return 2 * share_of(examples + answers); }
  double iou() const { return share_of(examples + answers - right); }

  int32_t label = 0;
  int64_t examples = 0;
  int64_t answers = 0;
  int64_t right = 0;
  std::pair<int64_t, int32_t> worst_mistake = {};  // how often, and for which class
};

std::vector<ClassScore> scores_of(const Confusion& confusion) {
  std::map<int32_t, ClassScore> by_label;
  for (const auto& [pair, count] : confusion) {
    const auto [label, answer] = pair;
    ClassScore& score = by_label[label];
    score.examples += count;
    by_label[answer].answers += count;
    if (label == answer) score.right = count;
    if (label != answer && count > score.worst_mistake.first) score.worst_mistake = {count, answer};
  }
  std::vector<ClassScore> scores;
  for (const auto& [label, score] : by_label) scores.emplace_back(score).label = label;
  return scores;
}

void print_scores(std::vector<ClassScore> scores, const ClassNames& names, bool of_masks,
                  Console& console) {
  constexpr size_t kMostShown = 40;
  std::erase_if(scores, [](const ClassScore& score) { return score.examples == 0; });
  const size_t count = scores.size();
  if (count > kMostShown) {
    std::ranges::stable_sort(scores, {}, &ClassScore::f1);
    scores.resize(kMostShown);
  }
  Table table{{"class", "examples", "precision", "recall", "f1", "most often taken for"}};
  if (of_masks) table.header.insert(table.header.end() - 1, "iou");
  const auto figure = [](double share) {
    return std::isnan(share) ? "" : fmt::format("{:.4f}", share);
  };
  for (const ClassScore& score : scores) {
    const auto [mistakes, other] = score.worst_mistake;
    table.rows.push_back(
        {names.name_of(score.label), std::to_string(score.examples),
         figure(score.share_of(score.answers)), figure(score.share_of(score.examples)),
         figure(score.f1()),
         mistakes > 0 ? fmt::format("{} ({})", names.name_of(other), mistakes) : ""});
    Table::Row& row = table.rows.back();
    if (of_masks) row.insert(row.end() - 1, figure(score.iou()));
  }
  console.line("\n{}", as_text(table));
  if (count > kMostShown)
    console.line("These are the weakest of {} classes; --json lists all", count);
}

}  // namespace

double mean_iou(const Confusion& confusion) {
  const std::vector<ClassScore> scores = scores_of(confusion);
  double mean = 0;
  for (const ClassScore& score : scores) mean += score.iou() / static_cast<double>(scores.size());
  return mean;
}

double iou_of_class(const Confusion& confusion, int32_t label) {
  const std::vector<ClassScore> scores = scores_of(confusion);
  const auto found = std::ranges::find(scores, label, &ClassScore::label);
  return found == scores.end() ? 1 : found->iou();
}

void show_class_scores(const Confusion& confusion, const ClassNames& names, bool of_masks,
                       Console& console, ResultDocument& document) {
  constexpr size_t kLargestMatrix = 256;
  const std::vector<ClassScore> scores = scores_of(confusion);
  print_scores(scores, names, of_masks, console);
  for (const ClassScore& score : scores) {
    document["per_class"].push_back({{"class", score.label},
                                     {"name", names.name_of(score.label)},
                                     {"examples", score.examples},
                                     {"precision", score.share_of(score.answers)},
                                     {"recall", score.share_of(score.examples)},
                                     {"f1", score.f1()}});
    if (of_masks) document["per_class"].back()["iou"] = score.iou();
    if (scores.size() > kLargestMatrix) continue;
    Json& row = document["confusion_matrix"].emplace_back(Json::array());
    for (const ClassScore& answer : scores) {
      const auto cell = confusion.find({score.label, answer.label});
      row.push_back(cell == confusion.end() ? 0 : cell->second);
    }
  }
}

}  // namespace enginebench::cli
