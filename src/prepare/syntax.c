#include "prepare/syntax.h"

#include <math.h>

#include "base/text.h"
#include "prepare/list.h"

enum { MOST_TERMS_FROM_ONE = 4096 };

typedef struct parser {
    const tw_data *table;
    tw_arena *arena; /* for what the plan keeps */
    tw_arena scratch;
    tw_error *err;
} parser;

/* What a piece of the formula expands to. */
typedef struct term_list {
    tw_plan_term *terms;
    int64_t count;
} term_list;

static bool same_part(const tw_part *a, const tw_part *b)
{
    return a->variable == b->variable && a->power == b->power &&
           (a->expression ? tw_is(b->expression, a->expression) : !b->expression);
}

static bool has_part(const tw_plan_term *term, const tw_part *part)
{
    for (int64_t i = 0; i < term->part_count; i++)
        if (same_part(&term->parts[i], part))
            return true;
    return false;
}

bool tw_term_matches(const tw_plan_term *small, const tw_plan_term *large, const tw_part *skipped)
{
    if (small->part_count != large->part_count - (skipped != NULL))
        return false;
    for (const tw_part *part = large->parts; part < large->parts + large->part_count; part++)
        if (part != skipped && !has_part(small, part))
            return false;
    return true;
}

/* One term for each power of `part`, from 1 to `degree`. */
static tw_status powers_of(parser *p, tw_part part, int64_t degree, term_list *out)
{
    tw_plan_term *terms = TW_NEW(&p->scratch, tw_plan_term, degree);
    tw_part *parts = TW_NEW(&p->scratch, tw_part, degree);
    TW_CHECK(tw_arena_check(&p->scratch, p->err));
    for (int64_t i = 0; i < degree; i++) {
        parts[i] = part;
        parts[i].power = i + 1;
        terms[i] = (tw_plan_term){.part_count = 1, .parts = &parts[i]};
    }
    *out = (term_list){terms, degree};
    return TW_OK;
}

static tw_status parse_poly(parser *p, const char *text, term_list *out)
{
    const char *inside = text + strlen("poly(");
    const char *closing = text + strlen(text) - 1;
    const char *comma = strrchr(inside, ',');
    double degree = 0.0;
    if (*closing != ')' || !comma ||
        !tw_number_parse(comma + 1, (size_t)(closing - comma - 1), &degree) ||
        degree != floor(degree) || degree < 1.0 || degree > TW_HIGHEST_POWER)
        return TW_FAIL(p->err, TW_ERROR_USAGE,
                       "'%s' should be poly(COLUMN,DEGREE), with a degree from 1 to %d", text,
                       TW_HIGHEST_POWER);

    tw_part part = {.kind = TW_PART_POWER};
    const char *name = tw_unquote(inside, comma, &p->scratch);
    TW_CHECK(tw_arena_check(&p->scratch, p->err));
    TW_CHECK(tw_table_find(p->table, name, &part.variable, p->err));
    return powers_of(p, part, (int64_t)degree, out);
}

static tw_status compile(const tw_expr *expr, tw_part *part, tw_arena *arena, tw_error *err)
{
    if (tw_expr_name_count(expr) != 1)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "'%s' should be a function of one column; separate terms with commas, and "
                       "write a product as a:b",
                       part->expression);
    const tw_node root = tw_expr_root(expr);
    return tw_program_compile(expr, &root, 1, &(bool){true}, arena, &part->program, err);
}

tw_status tw_part_compile(tw_part *part, tw_arena *arena, tw_error *err)
{
    tw_expr *expr = NULL;
    TW_CHECK(tw_expr_parse(part->expression, &expr, err));
    const tw_status status = compile(expr, part, arena, err);
    tw_expr_free(expr);
    return status;
}

static tw_status parse_function(parser *p, const char *text, term_list *out)
{
    tw_status status = TW_OK;
    tw_expr *expr = NULL;
    tw_part part = {.kind = TW_PART_EXPRESSION, .expression = tw_arena_string(p->arena, text)};

    TW_TRY(tw_arena_check(p->arena, p->err));
    TW_TRY(tw_expr_parse(text, &expr, p->err));
    for (int name = 0; name < tw_expr_name_count(expr); name++)
        TW_TRY(tw_table_find(p->table, tw_expr_name(expr, name), &part.variable, p->err));
    TW_TRY(compile(expr, &part, p->arena, p->err));
    TW_TRY(powers_of(p, part, 1, out));
done:
    tw_expr_free(expr);
    return status;
}

static tw_status parse_part(parser *p, const char *begin, const char *end, term_list *out)
{
    const char *text = tw_unquote(begin, end, &p->scratch);
    TW_CHECK(tw_arena_check(&p->scratch, p->err));
    if (strncmp(text, "poly(", strlen("poly(")) == 0)
        return parse_poly(p, text, out);

    /* A mistyped name such as "price (usd)" is better served by "did you mean" than by a caret. */
    tw_part part = {.kind = TW_PART_POWER};
    const tw_status found = tw_table_find(p->table, text, &part.variable, p->err);
    if (found == TW_OK)
        return powers_of(p, part, 1, out);
    const char *sign = strpbrk(text, "(^+-/<>=");
    const bool prose = sign && *sign == '(' && sign > text && sign[-1] == ' ';
    return sign && !prose ? parse_function(p, text, out) : found;
}

static tw_status multiply_terms(parser *p, const tw_plan_term *a, const tw_plan_term *b,
                                tw_plan_term *product)
{
    *product = (tw_plan_term){.parts = TW_NEW(&p->scratch, tw_part, a->part_count + b->part_count)};
    TW_CHECK(tw_arena_check(&p->scratch, p->err));
    for (int64_t i = 0; i < a->part_count; i++)
        product->parts[product->part_count++] = a->parts[i];
    for (int64_t i = 0; i < b->part_count; i++)
        if (!has_part(a, &b->parts[i]))
            product->parts[product->part_count++] = b->parts[i];
    if (product->part_count > TW_MOST_PARTS)
        return TW_FAIL(p->err, TW_ERROR_USAGE, "an interaction can have at most %d parts",
                       TW_MOST_PARTS);
    return TW_OK;
}

/* a:b is every product of a term of each; a*b is a, b and a:b. The result replaces `a`. */
static tw_status combine(parser *p, term_list *a, char sign, const term_list *b)
{
    const int64_t most = a->count * b->count + a->count + b->count;
    if (most > MOST_TERMS_FROM_ONE)
        return TW_FAIL(p->err, TW_ERROR_USAGE, "an interaction expands to more than %d terms",
                       MOST_TERMS_FROM_ONE);
    term_list result = {.terms = TW_NEW(&p->scratch, tw_plan_term, most)};
    TW_CHECK(tw_arena_check(&p->scratch, p->err));

    for (int64_t i = 0; sign == '*' && i < a->count + b->count; i++)
        result.terms[result.count++] = i < a->count ? a->terms[i] : b->terms[i - a->count];
    for (int64_t j = 0; j < b->count; j++)
        for (int64_t i = 0; i < a->count; i++)
            TW_CHECK(multiply_terms(p, &a->terms[i], &b->terms[j], &result.terms[result.count++]));
    *a = result;
    return TW_OK;
}

static tw_status parse_product(parser *p, const char *begin, const char *end, const char *signs,
                               term_list *out);

/* Parses the item at *cursor, which ends at signs[0], and moves the cursor to that end. */
static tw_status parse_item(parser *p, const char **cursor, const char *end, const char *signs,
                            term_list *out)
{
    const char *begin = *cursor;
    tw_part column = {.kind = TW_PART_POWER};
    *cursor = tw_next_item(p->table, begin, end, signs[0], &column.variable, &p->scratch);
    if (column.variable >= 0)
        return powers_of(p, column, 1, out);
    return signs[1] ? parse_product(p, begin, *cursor, signs + 1, out)
                    : parse_part(p, begin, *cursor, out);
}

/* `signs` are the operators still to look for, the loosest first. */
static tw_status parse_product(parser *p, const char *begin, const char *end, const char *signs,
                               term_list *out)
{
    TW_CHECK(parse_item(p, &begin, end, signs, out));
    while (begin < end) {
        term_list next = {0};
        begin++;
        TW_CHECK(parse_item(p, &begin, end, signs, &next));
        TW_CHECK(combine(p, out, signs[0], &next));
    }
    return TW_OK;
}

static void keep_if_new(parser *p, const tw_plan_term *term, tw_buffer *terms)
{
    const tw_plan_term *known = (const tw_plan_term *)terms->bytes;
    for (size_t i = 0; i < terms->size / sizeof *term; i++)
        if (tw_term_matches(&known[i], term, NULL))
            return;
    const tw_plan_term kept = {
        .part_count = term->part_count,
        .parts = TW_COPY(p->arena, tw_part, term->parts, term->part_count),
    };
    if (kept.parts)
        tw_buffer_append(terms, &kept, sizeof kept);
}

tw_status tw_terms_parse(const tw_data *table, const char *text, tw_arena *arena, tw_buffer *terms,
                         tw_error *err)
{
    if (tw_is(text, "1"))
        return TW_OK;
    if (!*text)
        return TW_FAIL(err, TW_ERROR_USAGE, "--features is empty; the constant model is 1");

    tw_status status = TW_OK;
    parser p = {.table = table, .arena = arena, .err = err};
    for (const char *end = text + strlen(text); text < end; text += text < end) {
        term_list item = {0};
        TW_TRY(parse_item(&p, &text, end, ",*:", &item));
        for (int64_t i = 0; i < item.count; i++)
            keep_if_new(&p, &item.terms[i], terms);
        TW_TRY(tw_arena_check(&p.scratch, err));
    }
    TW_TRY(tw_arena_check(arena, err));
    TW_TRY(tw_buffer_check(terms, err));
done:
    if (status != TW_OK)
        tw_error_prefix(err, "--features: ");
    tw_arena_free(&p.scratch);
    return status;
}
