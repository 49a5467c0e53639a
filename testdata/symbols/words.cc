// Counts words with the standard containers, for their deep chains of inlined templates.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace {
struct Word {
  std::string text;
  int count;
};

template <typename Map> std::vector<Word> ranked(const std::deque<std::string> &words) {
  Map counts;
  for (const auto &word : words) counts[word]++;
  std::vector<Word> list;
  for (const auto &[text, count] : counts) list.push_back({text, count});
  std::stable_sort(list.begin(), list.end(), [](const Word &a, const Word &b) { return a.count > b.count; });
  return list;
}
}  // namespace

int main(int argc, char **argv) {
  std::deque<std::string> words(argv, argv + argc);
  std::sort(words.begin(), words.end());
  auto shown = std::make_shared<int>();
  std::function<void(const Word &)> show = [shown](const Word &word) {
    if (word.text.empty()) throw std::runtime_error("an empty word");
    *shown += std::printf("%s %d\n", word.text.c_str(), word.count);
  };
  try {
    for (const auto &word : ranked<std::map<std::string, int>>(words)) show(word);
    for (const auto &word : ranked<std::unordered_map<std::string, int>>(words)) show(word);
  } catch (const std::exception &e) {
    std::puts(e.what());
  }
}
