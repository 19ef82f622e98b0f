// Never run: gdb reads its debug information, which has types that the other programs lack.
#include <deque>
#include <filesystem>
#include <fstream>
#include <list>
#include <set>
#include <variant>

int main(int argc, char **argv)
{
    std::set<std::filesystem::path> paths(argv + 1, argv + argc);
    std::deque<std::variant<std::string, std::uintmax_t>> facts;
    std::list<std::string> words;
    for (const auto &path : paths) {
        std::ifstream file(path);
        for (std::string word; file >> word;)
            words.push_back(word);
        facts.emplace_back(std::filesystem::file_size(path));
    }
    words.sort();
    facts.insert(facts.begin(), words.begin(), words.end());
    return facts.empty();
}
