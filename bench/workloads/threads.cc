// Four threads take jobs from one counter; each job indexes a random text. Prints a checksum.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

static std::atomic<long> jobs_left;
static std::mutex totals_lock;
static std::map<char, unsigned long> totals;

static void index_text(unsigned long seed)
{
    std::minstd_rand rng(seed);
    std::unordered_map<std::string, int> counts;
    for (int i = 0; i < 2000; i++) {
        std::string word(2 + rng() % 3, ' ');
        for (char &c : word)
            c = static_cast<char>('a' + rng() % 7);
        counts[word]++;
    }
    std::vector<std::pair<std::string, int>> words(counts.begin(), counts.end());
    std::sort(words.begin(), words.end());
    const std::lock_guard<std::mutex> held(totals_lock);
    for (size_t i = 0; i < words.size(); i += 50)
        totals[words[i].first[0]] += i * words[i].second;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return std::fputs("usage: threads JOBS SEED\n", stderr), 2;
    jobs_left = std::strtol(argv[1], nullptr, 10);
    const unsigned long seed = std::strtoul(argv[2], nullptr, 10) << 20;
    const auto work = [seed] {
        for (long job; (job = jobs_left--) > 0;)
            index_text(seed + job);
    };
    std::thread others[] = {std::thread(work), std::thread(work), std::thread(work)};
    work();
    for (std::thread &other : others)
        other.join();
    unsigned long sum = 0;
    for (const auto &total : totals)
        sum = sum * 31 + total.second;
    std::printf("%lu\n", sum);
}
