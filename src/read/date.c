/* Dates and times in their common spellings, as days since 1970-01-01 in UTC. */
#include <math.h>
#include <string.h>

#include "read/cell.h"

static const char *const MONTHS[] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};

enum { SHORTEST_DATE = 6, LONGEST_DATE = 48, SECONDS_IN_DAY = 86400 };

typedef struct cursor {
    const char *at, *end;
} cursor;

/* One of a date's three parts. A month's name has no digits. */
typedef struct part {
    int value, digits;
} part;

static bool take(cursor *text, char byte)
{
    const bool there = text->at < text->end && *text->at == byte;
    text->at += there;
    return there;
}

static part take_digits(cursor *text, int most)
{
    part number = {0};
    for (; text->at < text->end && tw_is_digit(*text->at) && number.digits < most; number.digits++)
        number.value = 10 * number.value + (*text->at++ - '0');
    return number;
}

static tw_text take_letters(cursor *text)
{
    const char *begin = text->at;
    while (text->at < text->end && tw_is_letter(*text->at))
        text->at++;
    return (tw_text){begin, (size_t)(text->at - begin)};
}

/* From 1, or 0. Three letters or more of the English name will do. */
static int month_named(tw_text name)
{
    for (int month = 0; name.length >= 3 && month < TW_COUNT(MONTHS); month++) {
        size_t same = 0;
        while (same < name.length && (name.bytes[same] | 0x20) == MONTHS[month][same])
            same++;
        if (same == name.length)
            return month + 1;
    }
    return 0;
}

static bool take_part(cursor *text, part *found)
{
    *found = take_digits(text, 4);
    if (found->digits == 0)
        found->value = month_named(take_letters(text));
    return found->digits > 0 ? found->digits != 3 : found->value > 0;
}

/* What stands between two parts, with ", " and ". " as a space; 0 for anything else. */
static char take_joint(cursor *text)
{
    if (text->at == text->end)
        return 0;
    const char joint = *text->at++;
    if ((joint == ',' || joint == '.') && take(text, ' '))
        return ' ';
    return joint == '-' || joint == '/' || joint == '.' || joint == ' ' ? joint : 0;
}

/* NaN if there is no such day. */
static double day_number(part year, part month, part day)
{
    static const int DAYS_BEFORE[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    enum { DAYS_BEFORE_1970 = 719162, CENTURY_PIVOT = 69 /* as in POSIX strptime */ };

    if (year.digits < 2 || month.digits > 2 || day.digits < 1 || day.digits > 2)
        return NAN;
    const int century = year.digits == 4 ? 0 : year.value < CENTURY_PIVOT ? 2000 : 1900;
    const int y = year.value + century, m = month.value;
    const bool leap = y % 4 == 0 && (y % 100 != 0 || y % 400 == 0);
    if (y < 1 || m < 1 || m > 12 || day.value < 1 ||
        day.value > DAYS_BEFORE[m] - DAYS_BEFORE[m - 1] + (leap && m == 2))
        return NAN;

    const int leap_days = (y - 1) / 4 - (y - 1) / 100 + (y - 1) / 400 + (leap && m > 2);
    return 365 * (y - 1) + leap_days + DAYS_BEFORE[m - 1] + day.value - 1 - DAYS_BEFORE_1970;
}

static tw_cell plain_date(double day)
{
    return (tw_cell){isnan(day) ? TW_CELL_TEXT : TW_CELL_DATE, day, day, 0};
}

static tw_cell date_in_either_order(double day_first, double month_first)
{
    if (isnan(day_first) && isnan(month_first))
        return plain_date(NAN);
    if (isnan(month_first))
        return (tw_cell){TW_CELL_DAY_FIRST, day_first, day_first, 0};
    if (isnan(day_first))
        return (tw_cell){TW_CELL_MONTH_FIRST, month_first, month_first, 0};
    if (day_first == month_first)
        return plain_date(day_first);
    return (tw_cell){TW_CELL_EITHER_FIRST, day_first, month_first, 0};
}

static tw_cell take_date(cursor *text)
{
    part a, b, c;
    char joint = 0;
    if (!take_part(text, &a) || !(joint = take_joint(text)) || !take_part(text, &b) ||
        take_joint(text) != joint || !take_part(text, &c))
        return plain_date(NAN);

    if (a.digits == 0)
        return plain_date(day_number(c, a, b));
    if (b.digits == 0)
        return plain_date(a.digits == 4 ? day_number(a, b, c) : day_number(c, b, a));
    if (joint == ' ')
        return plain_date(NAN);
    if (a.digits == 4)
        return plain_date(day_number(a, b, c));

    /* 1.2.10 is a version and 1-2-10 a code, so these need all their digits. */
    if (joint != '/' && c.digits < 4 && a.digits + b.digits < 4)
        return plain_date(NAN);
    if (joint == '.' && b.value <= 12)
        return plain_date(day_number(c, b, a));
    return date_in_either_order(day_number(c, b, a), day_number(c, a, b));
}

static double take_fraction(cursor *text)
{
    double digits = 0.0, scale = 1.0;
    for (; text->at < text->end && tw_is_digit(*text->at); scale *= 10.0)
        digits = 10.0 * digits + (*text->at++ - '0');
    return digits / scale;
}

/* Seconds ahead of UTC, or NaN. */
static double take_offset(cursor *text)
{
    take(text, ' ');
    const bool behind = take(text, '-');
    if (!behind && !take(text, '+'))
        return NAN;
    const part hours = take_digits(text, 2);
    take(text, ':');
    const part minutes = take_digits(text, 2);
    if (hours.digits == 0 || hours.value > 23 || minutes.value > 59)
        return NAN;
    return (behind ? -60.0 : 60.0) * (60 * hours.value + minutes.value);
}

/* Seconds after midnight in UTC, or NaN. A time without a zone counts as UTC. */
static double take_time(cursor *text)
{
    const part hours = take_digits(text, 2);
    const part minutes = take(text, ':') ? take_digits(text, 2) : (part){0};
    const part seconds = take(text, ':') ? take_digits(text, 2) : (part){.digits = 2};
    if (hours.digits == 0 || hours.value > 24 || minutes.digits != 2 || minutes.value > 59 ||
        seconds.digits != 2 || seconds.value > 60)
        return NAN;
    double time = 3600 * hours.value + 60 * minutes.value + seconds.value;
    if (take(text, '.') || take(text, ','))
        time += take_fraction(text);
    if (take(text, 'Z'))
        return time;

    while (text->at < text->end) {
        take(text, ' ');
        const tw_text word = take_letters(text);
        const bool afternoon = tw_spells(word, "pm");
        if (word.length == 0)
            return time - take_offset(text);
        if ((afternoon || tw_spells(word, "am")) && hours.value <= 12)
            time += 12 * 3600 * (afternoon - (hours.value == 12));
        else if (!tw_spells(word, "utc") && !tw_spells(word, "gmt"))
            return NAN;
    }
    return time;
}

bool tw_date_read(tw_text text, tw_cell *cell)
{
    if (text.length < SHORTEST_DATE || text.length > LONGEST_DATE)
        return false;

    cursor rest = {text.bytes, text.bytes + text.length};
    tw_cell date = take_date(&rest);
    if (date.kind == TW_CELL_TEXT)
        return false;
    if (rest.at < rest.end) {
        take(&rest, ',');
        const double time = take(&rest, 'T') || take(&rest, ' ') ? take_time(&rest) : NAN;
        if (isnan(time) || rest.at < rest.end)
            return false;
        date.value = (date.value * SECONDS_IN_DAY + time) / SECONDS_IN_DAY;
        date.other = (date.other * SECONDS_IN_DAY + time) / SECONDS_IN_DAY;
    }
    *cell = date;
    return true;
}
