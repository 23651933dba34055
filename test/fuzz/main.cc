// matslice-fuzz --target=NAME FILE...: replays the files, or with libFuzzer takes its arguments.
// Paths must be absolute. With no target it lists those that this build has.
#include "fuzz.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>

namespace {

using Run = void (*)(std::string_view);

std::map<std::string, Run> &targets() {
    static std::map<std::string, Run> all;
    return all;
}

Run chosen;
std::string folder;

} // namespace

ms_fuzz::Target::Target(const char *name, Run run) {
    targets()[name] = run;
}

extern "C" int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    for (const auto &[name, run] : targets()) {
        if (*count < 2)
            std::cout << name << '\n';
        else if ((*arguments)[1] == "--target=" + name)
            chosen = run;
    }
    if (!chosen)
        std::exit(*count < 2 ? EXIT_SUCCESS : EXIT_FAILURE);

    folder = std::filesystem::temp_directory_path() / "matslice-fuzz-XXXXXX";
    ms_fuzz::require(mkdtemp(folder.data()), "there is a folder to work in");
    std::filesystem::current_path(folder);
    return std::atexit([] { std::filesystem::remove_all(folder); });
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    chosen({data, size});
    return 0;
}

#ifndef MS_LIBFUZZER
int main(int count, char **arguments) {
    LLVMFuzzerInitialize(&count, &arguments);
    for (int k = 2; k < count; k++) {
        std::ifstream file(arguments[k], std::ios::binary);
        ms_fuzz::require(file.good(), "the input can be read");
        const std::string input(std::istreambuf_iterator<char>(file), {});
        LLVMFuzzerTestOneInput(input.data(), input.size());
    }
}
#endif
