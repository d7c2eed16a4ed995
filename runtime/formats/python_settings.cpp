#include "runtime/formats/python_settings.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/error.h"
#include "runtime/files/escaping.h"
#include "runtime/files/text.h"

namespace enginebench {
namespace {

struct PythonToken {
  enum class Kind { name, number, string, sign };
  bool is(std::string_view word) const { return kind != Kind::string && text == word; }

  Kind kind;
  std::string_view text;  // of a string, without its quotes
};

struct PythonStatement {
  std::vector<PythonToken> tokens;
  int64_t line = 0;
  bool is_indented = false;
};

class PythonLexer {
 public:
  PythonLexer(std::string_view text, std::string path) : rest_(text), path_(std::move(path)) {}

  std::vector<PythonStatement> statements() && {
    while (!rest_.empty()) read_next();
    if (depth_ > 0) refuse("a bracket", open_.line);
    end_statement();
    return std::move(statements_);
  }

 private:
  using Kind = PythonToken::Kind;

  [[noreturn]] void refuse(std::string_view what, int64_t line) const {
    throw bad_input(
        "{} has {} on line {} that is never closed; mend it, as Python would stop there too", path_,
        what, line);
  }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void add(Kind kind, std::string_view text) {
    constexpr std::string_view kOpenBlocks[] = {"if",      "elif", "else",  "try", "except",
                                                "finally", "for",  "while", "with"};
    if (open_.tokens.empty()) {
      // The block may be the rest of the line.
      is_indented_ |= kind == Kind::name && std::ranges::count(kOpenBlocks, text) > 0;
      open_.line = line_;
      open_.is_indented = is_indented_;
    }
    open_.tokens.push_back({kind, text});
  }

  void end_statement() {
    if (!open_.tokens.empty()) statements_.push_back(std::exchange(open_, {}));
  }

  void take_line_end() {
    take(rest_.starts_with("\r\n") ? 2 : 1);
    ++line_;
  }

  void read_next() {
    const auto letter = static_cast<unsigned char>(rest_[0]);
    if (letter == '\n' || letter == '\r') {
      take_line_end();
      if (depth_ > 0) return;
      is_indented_ = rest_.starts_with(' ') || rest_.starts_with('\t');
      end_statement();
    } else if (letter == '\\') {
      take(1);
      take_line_end();
    } else if (letter == '#') {
      take(rest_.find_first_of("\r\n"));
    } else if (letter == '\'' || letter == '"') {
      read_string();
    } else if (letter == ';' && depth_ == 0) {
      take(1);
      end_statement();
    } else if (std::isspace(letter) != 0) {
      take(1);
    } else {
      read_word();
    }
  }

  void read_word() {
    const auto is_digit = [&](size_t at) {
      return at < rest_.size() && rest_[at] >= '0' && rest_[at] <= '9';
    };
    const bool is_number = is_digit(0) || (rest_[0] == '.' && is_digit(1));
    size_t size = 0;
    for (; size < rest_.size(); ++size) {
      const auto letter = static_cast<unsigned char>(rest_[size]);
      const bool signs_exponent =
          size > 0 && (letter == '-' || letter == '+') && std::tolower(rest_[size - 1]) == 'e';
      if (std::isalnum(letter) == 0 && letter != '_' && letter < 128 &&
          !(is_number && (letter == '.' || signs_exponent)))
        break;
    }
    if (size > 0) return add(is_number ? Kind::number : Kind::name, take(size));
    if (std::string_view("([{").find(rest_[0]) != std::string_view::npos) ++depth_;
    if (std::string_view(")]}").find(rest_[0]) != std::string_view::npos && depth_ > 0) --depth_;
    add(Kind::sign, take(rest_.starts_with("==") || rest_.starts_with("//") ? 2 : 1));
  }

  void read_string() {
    const bool is_long = rest_.starts_with("'''") || rest_.starts_with(R"(""")");
    const std::string_view quote = take(is_long ? 3 : 1);
    size_t size = 0;
    for (; !rest_.substr(std::min(size, rest_.size())).starts_with(quote); ++size) {
      if (size >= rest_.size() || (!is_long && rest_[size] == '\n')) refuse("a string", line_);
      if (rest_[size] == '\\') size += rest_.substr(size + 1).starts_with("\r\n") ? 2 : 1;
    }
    add(Kind::string, take(size));
    line_ += std::ranges::count(open_.tokens.back().text, '\n');
    take(quote.size());
  }

  std::string_view rest_;
  std::string path_;
  int64_t line_ = 1;
  int64_t depth_ = 0;
  bool is_indented_ = false;
  PythonStatement open_;
  std::vector<PythonStatement> statements_;
};

struct NeedsPython {};

// Literals, flat lists, earlier names and arithmetic. Anything else throws NeedsPython.
class PythonExpression {
 public:
  PythonExpression(std::span<const PythonToken> tokens, const PythonSettings& earlier)
      : rest_(tokens), earlier_(earlier) {}

  Json value() && {
    Json result = sum();
    if (!rest_.empty()) throw NeedsPython{};
    return result;
  }

  static Json combined(Json a, std::string_view sign, const Json& b) {
    if (sign == "+" && a.is_array() && b.is_array() && a.size() + b.size() <= kMostItems) {
      a.insert(a.end(), b.begin(), b.end());
      return a;
    }
    if (!a.is_number() || !b.is_number()) throw NeedsPython{};
    const auto x = a.get<double>();
    const auto y = b.get<double>();
    return number(sign == "+"   ? x + y
                  : sign == "-" ? x - y
                  : sign == "*" ? x * y
                  : sign == "/" ? x / y
                                : std::floor(x / y));
  }

 private:
  static constexpr size_t kMostItems = 64;
  static constexpr size_t kLongestString = 256;
  static constexpr int kDeepest = 32;

  static Json number(double value) {
    if (!std::isfinite(value)) throw NeedsPython{};
    const bool is_whole = value == std::floor(value) && std::abs(value) < 0x1p53;
    return is_whole ? Json(static_cast<int64_t>(value)) : Json(value);
  }

  bool next_is(std::string_view word) const { return !rest_.empty() && rest_[0].is(word); }
  PythonToken take() {
    if (rest_.empty()) throw NeedsPython{};
    return std::exchange(rest_, rest_.subspan(1))[0];
  }
  bool skip(std::string_view word) { return next_is(word) && take().is(word); }

  Json sum() {
    Json result = product();
    while (next_is("+") || next_is("-")) {
      const std::string_view sign = take().text;
      result = combined(result, sign, product());
    }
    return result;
  }

  Json product() {
    Json result = factor();
    while (next_is("*") || next_is("/") || next_is("//")) {
      const std::string_view sign = take().text;
      result = combined(result, sign, factor());
    }
    return result;
  }

  Json factor() {
    if (++depth_ > kDeepest) throw NeedsPython{};
    Json result = atom(take());
    --depth_;
    return result;
  }

  Json atom(const PythonToken& token) {
    if (token.kind == PythonToken::Kind::string) {
      if (token.text.size() > kLongestString) throw NeedsPython{};
      return escaped(token.text);
    }
    if (token.kind == PythonToken::Kind::number) {
      std::string digits(token.text);
      std::erase(digits, '_');
      char* end = nullptr;
      const double value = std::strtod(digits.c_str(), &end);
      if (*end != '\0') throw NeedsPython{};
      return number(value);
    }
    if (token.is("-") || token.is("+")) return combined(0, token.text, factor());
    if (token.is("[") || token.is("(")) return items_until(token.is("[") ? "]" : ")");
    if (token.is("True") || token.is("False")) return token.is("True");
    if (token.is("None")) return nullptr;
    if (token.is("int") && skip("("))
      return number(std::trunc(combined(0, "+", items_until(")")).get<double>()));
    const auto named = earlier_.find(std::string(token.text));
    if (named == earlier_.end() || !named->second.value) throw NeedsPython{};
    return named->second.value.value();
  }

  Json items_until(std::string_view end) {
    Json items = Json::array();
    while (!skip(end)) {
      Json item = sum();
      if (end == ")" && items.empty() && skip(end)) return item;  // only brackets, and no tuple
      if (item.is_array() || items.size() == kMostItems || (!skip(",") && !next_is(end)))
        throw NeedsPython{};
      items.push_back(std::move(item));
    }
    return items;
  }

  std::span<const PythonToken> rest_;
  const PythonSettings& earlier_;
  int depth_ = 0;
};

// The names that a statement may change: a function that it defines, those that it assigns outside
// brackets, and one whose method it calls.
std::vector<std::string> names_changed_by(std::span<const PythonToken> tokens) {
  if (tokens.size() > 1 && tokens[0].is("def")) return {std::string(tokens[1].text)};
  if (tokens[0].is("from") && tokens.back().is("*")) return {kImportOfAll};
  // What follows `if CONDITION:` or `else:` on the same line.
  const auto colon = std::ranges::find_if(tokens, [](const auto& token) { return token.is(":"); });
  if (colon != tokens.end() && (tokens[0].is("if") || tokens[0].is("elif") || tokens[0].is("else")))
    tokens = {colon + 1, tokens.end()};
  std::vector<std::string> names;
  size_t assigned = tokens.size() > 1 && tokens[1].is(".") ? 1 : 0;
  int depth = 0;
  for (const PythonToken& token : tokens) {
    depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
    if (token.kind == PythonToken::Kind::name && depth == 0) names.emplace_back(token.text);
    if (token.is("=") && depth == 0) assigned = names.size();
  }
  names.resize(std::min(assigned, names.size()));
  return names;
}

// Of the first name, if the statement is `NAME = VALUE` or `NAME += VALUE`.
std::optional<Json> value_assigned_by(const PythonStatement& statement,
                                      const PythonSettings& earlier) {
  std::span tokens = statement.tokens;
  if (statement.is_indented || tokens.size() < 3) return std::nullopt;
  // As in `NAME: int = VALUE`, whose type then takes the name's place.
  if (tokens.size() > 4 && tokens[1].is(":") && tokens[3].is("=")) tokens = tokens.subspan(2);
  try {
    if (tokens[1].is("="))
      return std::optional(PythonExpression(tokens.subspan(2), earlier).value());
    if (!tokens[1].is("+") || !tokens[2].is("=")) return std::nullopt;
    return std::optional(
        PythonExpression::combined(PythonExpression(tokens.first(1), earlier).value(), "+",
                                   PythonExpression(tokens.subspan(3), earlier).value()));
  } catch (const NeedsPython&) {
    return std::nullopt;
  }
}

}  // namespace

PythonSettings read_python_settings(const std::filesystem::path& path) {
  constexpr int64_t kMostBytes = 1 << 20;
  const std::string text = decoded_text(read_text(path, kMostBytes, "a file of settings"));
  PythonSettings settings;
  for (const PythonStatement& statement : PythonLexer(text, path.string()).statements()) {
    const std::optional<Json> value = value_assigned_by(statement, settings);
    const std::string place =
        fmt::format("{}:{}", escaped(path.filename().native()), statement.line);
    for (const std::string& name : names_changed_by(statement.tokens))
      settings[name] = {value, place};
  }
  return settings;
}

}  // namespace enginebench
