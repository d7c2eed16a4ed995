#pragma once

#include <exception>
#include <filesystem>
#include <optional>

#include "core/error.h"

namespace enginebench::cli {

// The failure with its exit code, if it is one that the user can act on.
inline std::optional<Error> known_error(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return unavailable("out of memory; use a smaller --batch_size or less data");
  } catch (const std::filesystem::filesystem_error& error) {
    return Error(ExitCode::bad_input, error.what());
  } catch (...) {
    return std::nullopt;
  }
}

}  // namespace enginebench::cli
