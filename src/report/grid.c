#include "report/grid.h"

#include <utf8proc.h>

#include "base/text.h"

enum { GUTTER = 2, WIDEST_CELL = 60 };

void tw_append_plain(tw_buffer *out, const char *text)
{
    const size_t start = out->size;

    tw_buffer_print(out, "%s", text);
    if (out->failed)
        return;
    tw_make_printable(out->bytes + start);
    for (char *feed = out->bytes + start; (feed = strchr(feed, '\n'));)
        *feed = ' ';
}

/* Returns the bytes of valid UTF-8 that fit in `limit` screen cells, and stores their width. */
static size_t measure(const char *text, int limit, int *width)
{
    size_t length = 0;

    for (*width = 0; text[length];) {
        utf8proc_int32_t point = 0;
        const utf8proc_ssize_t bytes =
            utf8proc_iterate((const utf8proc_uint8_t *)text + length, -1, &point);
        if (*width + utf8proc_charwidth(point) > limit)
            break;
        *width += utf8proc_charwidth(point);
        length += (size_t)bytes;
    }
    return length;
}

/* Stores the cell's width on each side of the point that its column lines up on. */
static void split(const struct tw_grid_column *column, const char *cell, int *left, int *right)
{
    measure(cell, WIDEST_CELL, right);
    *left = column->numeric ? (int)strcspn(cell, ".e") : 0;
    *right -= *left;
}

void tw_grid_text_column(tw_grid *grid, const char *heading)
{
    grid->columns[grid->column_count++] = (struct tw_grid_column){.heading = heading};
}

void tw_grid_number_column(tw_grid *grid, const char *heading)
{
    tw_grid_text_column(grid, heading);
    grid->columns[grid->column_count - 1].numeric = true;
}

void tw_grid_add(tw_grid *grid, const char *text)
{
    struct tw_grid_column *column = &grid->columns[grid->cell_count++ % grid->column_count];
    tw_buffer *cells = &grid->cells;
    const size_t start = cells->size;
    int left = 0;
    int right = 0;

    tw_append_plain(cells, text);
    if (cells->failed)
        return;
    if (start + measure(cells->bytes + start, WIDEST_CELL, &right) < cells->size) {
        cells->size = start + measure(cells->bytes + start, WIDEST_CELL - 3, &right);
        tw_buffer_print(cells, "...");
    }
    split(column, cells->bytes + start, &left, &right);
    column->left = (int)tw_max(column->left, left);
    column->right = (int)tw_max(column->right, right);
    tw_buffer_append(cells, "", 1);
}

static void end_line(tw_buffer *out)
{
    while (out->size > 0 && out->bytes[out->size - 1] == ' ')
        out->size--;
    tw_buffer_print(out, "\n");
}

static bool is_empty(const struct tw_grid_column *column)
{
    return column->left + column->right == 0;
}

/* Widens each column to its heading. */
static void print_headings(tw_grid *grid, tw_buffer *out)
{
    for (int i = 0; i < grid->column_count; i++) {
        struct tw_grid_column *column = &grid->columns[i];
        if (is_empty(column))
            continue;
        const int width = (int)tw_max(column->left + column->right, strlen(column->heading));
        if (column->numeric)
            column->left = width - column->right;
        else
            column->right = width;
        tw_buffer_print(out, "%*s%*s", column->numeric ? width : -width, column->heading, GUTTER,
                        "");
    }
    end_line(out);
}

void tw_grid_print(tw_grid *grid, tw_buffer *out)
{
    const char *cell = grid->cells.bytes;

    out->failed |= grid->cells.failed;
    print_headings(grid, out);
    for (int64_t i = 0; i < grid->cell_count && !out->failed; i++, cell += strlen(cell) + 1) {
        const struct tw_grid_column *column = &grid->columns[i % grid->column_count];
        int left = 0;
        int right = 0;
        split(column, cell, &left, &right);
        if (!is_empty(column))
            tw_buffer_print(out, "%*s%s%*s", column->left - left, "", cell,
                            column->right - right + GUTTER, "");
        if ((i + 1) % grid->column_count == 0)
            end_line(out);
    }
    tw_buffer_free(&grid->cells);
}
