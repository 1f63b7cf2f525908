#include "nvrtc/translate.h"

#include <cctype>
#include <vector>

namespace stand_in {
namespace {

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

class Translator {
 public:
  explicit Translator(std::string_view cuda) : rest_(cuda) {}

  Translation run() {
    while (!rest_.empty()) {
      const std::string token = next();
      if (token == "__global__") {
        ++result_.kernel_count;
        declaration_.is_kernel = true;
      } else if (token == "__launch_bounds__") {
        declaration_.launch_bounds = parenthesised();
      } else if (token == "__shared__" || token == "extern") {
        storage_class(token);
      } else if (token == "__attribute__") {
        result_.text += token + "(" + parenthesised() + ")";
      } else {
        result_.text += token;
        follow(token);
      }
    }
    result_.text += exports_;
    return result_;
  }

 private:
  struct Declaration {
    bool c_linkage = false;
    bool is_kernel = false;
    std::string last_word;
    std::string name;
    std::string launch_bounds;
  };

  // A word, a literal or one other character. White space goes straight to the output.
  std::string next() {
    while (!rest_.empty() && std::isspace(static_cast<unsigned char>(rest_[0]))) {
      result_.text += rest_[0];
      rest_.remove_prefix(1);
    }
    if (rest_.empty()) return "";
    size_t length = 1;
    if (std::isdigit(static_cast<unsigned char>(rest_[0]))) {
      while (length < rest_.size() && (is_word(rest_[length]) || rest_[length] == '\'')) ++length;
    } else if (is_word(rest_[0])) {
      while (length < rest_.size() && is_word(rest_[length])) ++length;
    } else if (rest_[0] == '"' || rest_[0] == '\'') {
      while (length < rest_.size() && rest_[length] != rest_[0])
        length += 1 + (rest_[length] == '\\');
      ++length;
    }
    const std::string token(rest_.substr(0, length));
    rest_.remove_prefix(token.size());
    return token;
  }

  std::string parenthesised() {
    std::string inside;
    next();
    for (int depth = 1; !rest_.empty();) {
      const bool spaced = std::isspace(static_cast<unsigned char>(rest_[0]));
      const std::string token = next();
      depth += (token == "(") - (token == ")");
      if (depth == 0) break;
      inside += (spaced ? " " : "") + token;
    }
    return inside;
  }

  // Static shared memory is thread-local storage, which the driver can find and poison. Dynamic
  // shared memory becomes a reference to the module's buffer.
  void storage_class(const std::string& keyword) {
    const std::string_view statement = rest_.substr(0, rest_.find_first_of(";{"));
    if (keyword == "__shared__") {
      result_.text += "thread_local ";
    } else if (statement.find("__shared__") == std::string_view::npos) {
      result_.text += keyword;
    } else {
      std::string type;
      std::string name;
      for (std::string token = next(); token != "[" && !token.empty(); token = next()) {
        if (token == "__attribute__") {
          parenthesised();
        } else if (token != "__shared__") {
          type += name + (is_word(token[0]) ? " " : "");
          name = token;
        }
      }
      next();
      result_.text += "auto& " + name + " = *reinterpret_cast<" + type +
                      "(*)[]>(stand_in_runtime.dynamic_shared)";
    }
  }

  void follow(const std::string& token) {
    if (token == "\"C\"") {
      declaration_.c_linkage = true;
    } else if (token == "(" && declaration_.name.empty()) {
      declaration_.name = declaration_.last_word;
    } else if (token == "{") {
      const bool c_linkage = declaration_.c_linkage || (!scopes_.empty() && scopes_.back());
      if (declaration_.is_kernel && c_linkage) {
        exports_ += export_kernel(declaration_.name, declaration_.name, declaration_.launch_bounds);
      }
      scopes_.push_back(c_linkage);
    } else if (token == "}" && !scopes_.empty()) {
      scopes_.pop_back();
    }
    if (token == "{" || token == "}" || token == ";") declaration_ = {};
    declaration_.last_word = token;
  }

  std::string_view rest_;
  Translation result_;
  std::string exports_;
  Declaration declaration_;
  std::vector<bool> scopes_;  // whether each open brace gives C linkage
};

}  // namespace

Translation translate(std::string_view cuda) { return Translator(cuda).run(); }

std::string export_kernel(const std::string& name, const std::string& expression,
                          const std::string& launch_bounds) {
  return "\nextern \"C\" const stand_in::Kernel stand_in_kernel_" + name +
         " = stand_in::describe<(" + expression + ")>(" + expression +
         (launch_bounds.empty() ? "" : ", " + launch_bounds) + ");\n";
}

}  // namespace stand_in
