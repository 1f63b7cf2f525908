#include "runtime/profiler/text.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/fallbacks.h"
#include "base/suggest.h"
#include "ops/attribute.h"

namespace mxrt::profiler {
namespace {

using Json = nlohmann::ordered_json;

/// `groups` has the rows of each category.
void write_tables(std::ostream& out, const Json& groups, std::string_view unit) {
  constexpr int kCountWidth = 10;
  constexpr int kWidth = 16;
  for (const auto& [category, rows] : groups.items()) {
    size_t widest = category.size();
    for (const auto& row : rows.items()) widest = std::max(widest, row.key().size());
    const auto start_line = [&](const std::string& name, const auto& count) {
      out << '\n'
          << name << std::string(widest - name.size(), ' ') << std::setw(kCountWidth) << count;
    };
    out << '\n';
    start_line(category, "Count");
    for (const auto& column : rows.front().items()) {
      if (column.key() != "Count")
        out << std::setw(kWidth) << join_text(column.key(), " (", unit, ")");
    }
    out << '\n' << std::string(widest + kCountWidth + kWidth * (rows.front().size() - 1), '=');
    for (const auto& [name, row] : rows.items()) {
      start_line(name, row["Count"].get<int64_t>());
      for (const auto& column : row.items()) {
        if (column.key() != "Count") out << std::setw(kWidth) << column.value().get<double>();
      }
    }
  }
}

}  // namespace

Settings parse_options(const std::map<std::string, std::string>& options) {
  Settings settings;
  bool all = false;
  bool api = true;
  std::string process = "worker";
  const std::map<std::string_view, ops::Field> fields{
      {"filename", &settings.filename},          {"profile_all", &all},
      {"profile_symbolic", &settings.graphs},    {"profile_imperative", &settings.operators},
      {"profile_memory", &settings.memory},      {"profile_api", &api},
      {"continuous_dump", &settings.continuous}, {"dump_period", &settings.period},
      {"aggregate_stats", &settings.statistics}, {"profile_process", &process}};
  std::vector<std::string_view> known;
  for (const auto& field : fields) known.push_back(field.first);
  for (const auto& option : options) {
    const std::string& name = option.first;
    require(fields.contains(name), "profiler.set_config: there is no option ", name, ". It takes ",
            listed(known), ".");
    blaming([&] { ops::assign(fields.at(name), option.second); }, "profiler.set_config: ", name);
  }
  require(process == "worker", "profiler: profile_process can only be 'worker', not '", process,
          "'");
  require(!settings.filename.empty(), "profiler.set_config: filename is empty");
  if (all) settings.graphs = settings.operators = settings.memory = true;
  settings.filename = std::filesystem::absolute(settings.filename);
  return settings;
}

std::string summary(bool reset, bool as_json, int order, bool ascending) {
  require(order >= 0 && order <= 4, "the order is from 0 to 4, not ", order);
  const auto rank = [&](const Statistic& row) {
    const auto count = static_cast<double>(row.count);
    const std::array figures{row.total, row.total / count, row.least, row.most, count};
    return std::pair(row.category, ascending ? figures[order] : -figures[order]);
  };
  std::vector<Statistic> rows = statistics(reset);
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const Statistic& a, const Statistic& b) { return rank(a) < rank(b); });

  Json report{{"Time", Json::object()},
              {"Memory", Json::object()},
              {"Unit", {{"Time", "ms"}, {"Memory", "kB"}}}};
  for (const Statistic& row : rows) {
    const bool is_memory = row.category == kMemory;
    Json& figures = report[is_memory ? "Memory" : "Time"][row.category][row.name];
    figures["Count"] = row.count;
    if (!is_memory) figures["Total"] = row.total / 1000;
    figures["Min"] = row.least / 1000;
    figures["Max"] = row.most / 1000;
    figures["Avg"] = row.total / static_cast<double>(row.count) / 1000;
  }
  const std::vector<Fallback> slower = fallbacks();
  for (const auto& [work, instead, reason, count] : slower) {
    report["Fallbacks"].push_back(
        {{"Work", work}, {"Instead", instead}, {"Reason", reason}, {"Count", count}});
  }
  if (as_json) return report.dump(2, ' ', true, Json::error_handler_t::replace);
  std::ostringstream out;
  out << std::fixed << std::setprecision(4) << "Profile Statistics:";
  write_tables(out, report["Time"], "ms");
  write_tables(out, report["Memory"], "kB");
  if (!slower.empty()) out << "\n\nFallbacks since the process began:";
  for (const auto& [work, instead, reason, count] : slower)
    out << '\n' << std::setw(8) << count << "  " << work << ": " << instead << ", since " << reason;
  return out.str() + '\n';
}

}  // namespace mxrt::profiler
