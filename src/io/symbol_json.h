#pragma once

// Symbols as JSON. docs/formats.md lists the variants that are read.

#include "base/safe_save.h"
#include "symbol/symbol.h"

namespace mxrt::io {

/// The release whose format is written: major * 10000 + minor * 100 + patch.
constexpr int64_t kSymbolVersion = 10901;

struct LoadedSymbol {
  Symbol symbol;
  /// The release that wrote it. A front end warns of one above kSymbolVersion.
  int64_t version;
};

LoadedSymbol load_symbol(const std::string& path);
/// For another parser. Throws if the file is past a limit, or plainly something else.
std::string read_symbol_text(const std::string& path);
LoadedSymbol symbol_from_json(std::string_view text);

void write_symbol(Draft& draft, const Symbol& symbol);
void save_symbol(const std::string& path, const Symbol& symbol);
std::string symbol_to_json(const Symbol& symbol);

}  // namespace mxrt::io
