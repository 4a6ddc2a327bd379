/* The only C++ file: <charconv> is several times faster than strtod and printf. */
#include "base/number.h"

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

extern "C" locale_t tw_c_locale(void);

const char *tw_number_scan(const char *begin, const char *end, double *value)
{
    if (end - begin > 1 && begin[0] == '+' && begin[1] != '-')
        begin++; /* from_chars rejects a plus sign */

    const std::from_chars_result result = std::from_chars(begin, end, *value);
    if (result.ec == std::errc::invalid_argument)
        return nullptr;
    if (result.ec == std::errc::result_out_of_range) {
        /* from_chars does not say which way it was out of range; strtod does. */
        char copy[512] = {};
        if (result.ptr - begin >= static_cast<std::ptrdiff_t>(sizeof copy))
            return nullptr;
        std::char_traits<char>::copy(copy, begin, static_cast<size_t>(result.ptr - begin));
        *value = strtod_l(copy, nullptr, tw_c_locale());
    }
    return result.ptr;
}

bool tw_number_parse(const char *text, size_t length, double *value)
{
    const char *end = text + length;
    while (text < end && (*text == ' ' || *text == '\t'))
        text++;
    while (text < end && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    return text < end && tw_number_scan(text, end, value) == end;
}

size_t tw_number_text(double value, char text[TW_NUMBER_TEXT_SIZE])
{
    char *const limit = text + TW_NUMBER_TEXT_SIZE - 1;
    /* Left to itself, to_chars writes 100000 as 1e+05, which makes a poor label. */
    const bool whole = std::fabs(value) < 1e15 && value == std::trunc(value);
    char *end = whole ? std::to_chars(text, limit, value, std::chars_format::fixed).ptr
                      : std::to_chars(text, limit, value).ptr;
    *end = '\0';
    return static_cast<size_t>(end - text);
}
