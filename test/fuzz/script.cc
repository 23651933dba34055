#include "script.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <sstream>

namespace ms_fuzz {
namespace {

template <class Number>
std::string bytes_of(Number number) {
    return {reinterpret_cast<const char *>(&number), sizeof number};
}

} // namespace

std::string Array::bytes() const {
    std::string all;
    for (const std::string &word : words) {
        std::string item = word;
        if (kind == 'f' && item_bytes == sizeof(double))
            item = bytes_of(std::strtod(word.c_str(), nullptr));
        else if (kind == 'f' && item_bytes == sizeof(float))
            item = bytes_of(std::strtof(word.c_str(), nullptr));
        else if (kind != 'S' && kind != 'V')
            item = bytes_of(std::strtoull(word.c_str(), nullptr, 10));
        item.resize(item_bytes);
        all += item;
    }
    return all;
}

std::vector<Array> parse_script(std::string_view script) {
    std::vector<Array> arrays;
    std::istringstream lines{std::string(script)};
    for (std::string line, shape; std::getline(lines, line);) {
        std::istringstream words(line);
        Array array;
        if (!(words >> array.name >> array.descr >> shape) || array.descr.size() < 3)
            continue;
        array.kind = array.descr[1];
        array.item_bytes = std::clamp(std::strtoul(&array.descr[2], nullptr, 10), 1UL, 16UL);
        array.flagged = shape.back() == 'F';
        std::istringstream lengths(shape == "-" ? "" : shape);
        for (std::string length; array.shape.size() < 4 && std::getline(lengths, length, 'x');)
            array.shape.push_back(std::strtoull(length.c_str(), nullptr, 10));
        array.words.assign(std::istream_iterator<std::string>(words), {});
        arrays.push_back(std::move(array));
    }
    return arrays;
}

} // namespace ms_fuzz
