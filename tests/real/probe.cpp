// Prints what C++ makes of exceptions and files. The module must print the same as its twin.
#include <csetjmp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <mutex>
#include <regex>
#include <stdexcept>
#include <string>
#include <vector>

struct Noisy {
    const char *name;
    ~Noisy() { std::cout << "~" << name << "\n"; }
};

template <class Error, class Work> void expect(const char *what, Work work) {
    try {
        Noisy local{what};
        work();
    } catch (const Error &) {
        std::cout << "caught " << what << "\n";
    }
}

static std::jmp_buf back;

static void jump_after_a_catch() {
    try {
        throw 1;
    } catch (int) {
    }
    std::longjmp(back, 7);
}

int main(int count, char **args) {
    if (count > 2) std::set_terminate([] { std::_Exit(9); });
    if (count > 1) throw std::runtime_error(args[1]);

    thread_local Noisy last{"last"};
    std::mutex mutex;
    std::lock_guard<std::mutex> held(mutex);
    expect<std::exception>("own", [] { throw std::runtime_error("own"); });
    expect<std::invalid_argument>("stoi", [] { std::stoi("x"); });
    expect<std::out_of_range>("stoll", [] { std::stoll("99999999999999999999"); });
    expect<std::out_of_range>("at", [] { (void)std::vector<int>().at(1); });
    expect<std::regex_error>("regex", [] { std::regex("("); });
    expect<int>("again", [] { std::rethrow_exception(std::make_exception_ptr(1)); });
    expect<std::ios::failure>("stream", [] { std::ifstream("none").exceptions(std::ios::failbit); });
    try {
        (void)std::filesystem::file_size("none");
    } catch (const std::filesystem::filesystem_error &error) {
        std::cout << error.code().value() << " " << error.code().message() << "\n";
    }

    std::filesystem::create_directories("a/b");
    std::ofstream("a/b/c") << 1.5 << "\n";
    for (auto &entry : std::filesystem::recursive_directory_iterator("a")) std::cout << entry.path() << "\n";

    if (setjmp(back) == 0) jump_after_a_catch();
    expect<char>("after a jump", [] { throw 'c'; });

    int caught = 0;
    for (int round = 0; round < 20000; round++) {
        try {
            std::string text(100, 'x');
            std::stoi(text);
        } catch (...) {
            caught++;
        }
    }
    std::cout << caught << "\n";
}
