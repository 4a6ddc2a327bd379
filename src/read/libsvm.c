#include "read/libsvm.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/text.h"
#include "base/threads.h"
#include "read/cell.h"
#include "read/store.h"

static bool has_suffix(tw_text *name, const char *suffix)
{
    const size_t length = strlen(suffix);
    if (name->length < length ||
        !tw_spells((tw_text){name->bytes + name->length - length, length}, suffix))
        return false;
    name->length -= length;
    return true;
}

static bool named_libsvm(const char *path)
{
    tw_text name = {path, strlen(path)};
    if (!has_suffix(&name, ".gz"))
        has_suffix(&name, ".zst");
    return has_suffix(&name, ".svm") || has_suffix(&name, ".libsvm");
}

/* Looks past comments and rows that are only a label. A zero byte follows the text. */
static bool starts_like_libsvm(const char *text, const char *end)
{
    while (text < end) {
        double number = 0.0;
        text += strspn(text, " \t\r\n");
        if (*text == '#') {
            text += strcspn(text, "\r\n");
            continue;
        }
        text = tw_number_scan(text, end, &number);
        const size_t blanks = text ? strspn(text, " \t") : 0;
        if (!text || !text[blanks])
            return false;
        text += blanks;
        if (strchr("#\r\n", *text))
            continue;

        text += strncmp(text, "qid:", 4) == 0 ? 3 : strspn(text, "0123456789");
        text = blanks > 0 && *text == ':' ? tw_number_scan(text + 1, end, &number) : NULL;
        return text && strchr(" \t\r\n", *text);
    }
    return false;
}

tw_status tw_is_libsvm(tw_input *input, bool *libsvm, tw_error *err)
{
    enum { SAMPLE_SIZE = 1 << 15 };
    const tw_options *options = input->options;

    *libsvm = options->format ? tw_is(options->format, "libsvm") : named_libsvm(input->name);
    if (*libsvm || options->format || options->sep)
        return TW_OK;
    TW_CHECK(tw_input_fill(input, SAMPLE_SIZE, err));
    *libsvm = starts_like_libsvm(input->text, input->text + input->size);
    return TW_OK;
}

static tw_text word_at(const tw_piece *piece, const tw_record *record, int64_t cell)
{
    tw_text word = tw_piece_cell(piece, record, cell);
    word.length -= word.length > 0 && word.bytes[word.length - 1] == '\r';
    return word;
}

/* Shortens a record to what lies between its leading blanks and its comment. */
static void trim_record(tw_piece *piece, tw_record *record)
{
    const uint32_t begin = piece->starts[record->first];
    const char *comment =
        memchr(piece->text + begin, '#', piece->starts[record->first + record->cells] - begin);
    if (comment) {
        const uint32_t end = (uint32_t)(comment - piece->text);
        while (piece->starts[record->first + record->cells - 1] > end)
            record->cells--;
        /* The start after a record's last cell is the next record's, and cannot be moved. */
        record->cells -= piece->starts[record->first + record->cells - 1] == end;
    }
    for (; record->cells > 0 && word_at(piece, record, 0).length == 0; record->cells--)
        record->first++;
}

static void sift_piece(void *context, int part, int parts)
{
    tw_piece *piece = &((tw_records *)context)->pieces[part];
    int64_t kept = 0;
    for (int64_t i = 0; i < piece->count; i++) {
        trim_record(piece, &piece->records[i]);
        if (piece->records[i].cells > 0)
            piece->records[kept++] = piece->records[i];
    }
    piece->count = kept;
}

void tw_libsvm_sift(tw_records *records)
{
    tw_parallel(records->count, sift_piece, records);
}

/* One thread's piece, parsed but not yet in its place. */
typedef struct worker {
    const tw_piece *piece;
    int64_t first_row, first_entry;
    int32_t *indices;
    double *values;
    int64_t count;
    int32_t largest;
    tw_spans waiting; /* the last entries' values, which are still text */

    const char *cause; /* of the first failure, or NULL */
    tw_text word;
    tw_buffer storage, sorted;
} worker;

/* The columns of the stores. Where a row ends is where the next starts, so the first row is void.
 */
enum { LABELS, ENDS };
enum { VALUES, INDICES };

struct tw_libsvm {
    tw_data *table;
    worker *workers;
    int parts;
    int32_t largest;

    tw_store rows, entries;
    tw_store_column row_columns[2], entry_columns[2];
    tw_arena arena;
};

tw_status tw_libsvm_new(tw_data *table, int parts, tw_libsvm **builder, tw_error *err)
{
    tw_arena arena = {0};
    worker *workers = TW_NEW(&arena, worker, parts);
    *builder = workers ? TW_NEW(&arena, tw_libsvm, 1) : NULL;
    if (!*builder) {
        tw_arena_free(&arena);
        return TW_FAIL_MEMORY(err);
    }
    **builder = (tw_libsvm){
        .table = table,
        .workers = workers,
        .parts = parts,
        .rows = {.columns = (*builder)->row_columns, .count = 2},
        .entries = {.columns = (*builder)->entry_columns, .count = 2},
        .row_columns = {[LABELS].item_size = sizeof(double), [ENDS].item_size = sizeof(int64_t)},
        .entry_columns =
            {[VALUES].item_size = sizeof(double), [INDICES].item_size = sizeof(int32_t)},
        .arena = arena,
    };
    return TW_OK;
}

void tw_libsvm_free(tw_libsvm *builder)
{
    if (!builder)
        return;
    for (int part = 0; part < builder->parts; part++) {
        tw_buffer_free(&builder->workers[part].storage);
        tw_buffer_free(&builder->workers[part].sorted);
    }
    tw_store_free(&builder->rows);
    tw_store_free(&builder->entries);
    tw_arena_free(&builder->arena);
}

static void object(worker *self, tw_text word, const char *cause)
{
    if (!self->cause || word.bytes < self->word.bytes) {
        self->cause = cause;
        self->word = word;
    }
}

/* A comment may follow a number without a space. */
static bool read_number(tw_text text, double *value)
{
    const char *end = text.bytes + text.length, *after = tw_number_scan(text.bytes, end, value);
    return after && (after == end || *after == '#');
}

static void convert_waiting(worker *self)
{
    tw_spans *spans = &self->waiting;
    double *values = self->values + self->count - spans->count;

    tw_conversion outcome;
    TW_PICK(tw_convert_plain)(spans, '.', values, &outcome);
    for (int k = 0; k < outcome.left_count; k++) {
        const int i = outcome.left[k];
        const tw_text text = {spans->text + spans->begin[i], spans->end[i] - spans->begin[i]};
        if (!read_number(text, &values[i]) || !isfinite(values[i]))
            object(self, text, "is not a finite number");
    }
    spans->count = 0;
}

static void read_entry(worker *self, tw_text word)
{
    int64_t index = 0;
    size_t digits = 0;
    for (; tw_is_digit(word.bytes[digits]); digits++)
        if (index <= TW_LARGEST_INDEX)
            index = 10 * index + (word.bytes[digits] - '0');

    if (digits == 0 || word.bytes[digits] != ':') {
        if (word.length > 0 && strncmp(word.bytes, "qid:", 4) != 0)
            object(self, word, "is not index:value");
        return;
    }
    if (index > TW_LARGEST_INDEX) {
        object(self, word, "has an index above the limit of 268435455");
        return;
    }

    tw_spans *spans = &self->waiting;
    spans->begin[spans->count] = (uint32_t)(word.bytes + digits + 1 - spans->text);
    spans->end[spans->count++] = (uint32_t)(word.bytes + word.length - spans->text);
    self->indices[self->count++] = (int32_t)index;
    if (spans->count == TW_TILE)
        convert_waiting(self);
}

static int compare_indices(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

static void check_indices(worker *self, const tw_record *record, int64_t first)
{
    const int32_t *indices = self->indices + first;
    const int64_t count = self->count - first;
    int descents = 0;
    for (int64_t i = 1; i < count; i++)
        descents |= indices[i] <= indices[i - 1];

    if (descents) {
        self->sorted.size = 0;
        tw_buffer_append(&self->sorted, indices, (size_t)count * sizeof *indices);
        if (self->sorted.failed)
            return;
        qsort(self->sorted.bytes, (size_t)count, sizeof *indices, compare_indices);
        indices = (const int32_t *)self->sorted.bytes;
        for (int64_t i = 1; i < count; i++)
            if (indices[i] == indices[i - 1])
                object(self, word_at(self->piece, record, 0), "starts a row that repeats an index");
    }
    if (count > 0 && indices[count - 1] > self->largest)
        self->largest = indices[count - 1];
}

/* Returns the label. Rows to predict for may have none. */
static double read_row(worker *self, const tw_record *record)
{
    const tw_text head = word_at(self->piece, record, 0);
    const int64_t first = self->count;
    double label = NAN;

    const bool labelled = read_number(head, &label);
    if (!labelled && !memchr(head.bytes, ':', head.length))
        object(self, head, "is not a label, which is one number");
    for (int64_t cell = labelled; cell < record->cells; cell++)
        read_entry(self, word_at(self->piece, record, cell));
    check_indices(self, record, first);
    return labelled ? label : NAN;
}

static void read_piece(void *context, int part, int parts)
{
    const tw_libsvm *builder = context;
    worker *self = &builder->workers[part];
    const tw_piece *piece = self->piece;
    const size_t room = (piece->limit - piece->begin) / 2 + 1; /* an entry has at least "1:" */

    self->count = 0;
    self->values =
        (double *)tw_buffer_reserve(&self->storage, room * (sizeof(double) + sizeof(int32_t)));
    if (!self->values)
        return;
    self->indices = (int32_t *)(self->values + room);
    self->waiting.text = piece->text;

    double *labels = tw_store_at(&builder->rows, LABELS, 1 + self->first_row);
    int64_t *ends = tw_store_at(&builder->rows, ENDS, 1 + self->first_row);
    for (int64_t i = 0; i < piece->count && !self->cause; i++) {
        labels[i] = read_row(self, &piece->records[i]);
        ends[i] = self->count;
    }
    convert_waiting(self);
}

static void place_piece(void *context, int part, int parts)
{
    const tw_libsvm *builder = context;
    const worker *self = &builder->workers[part];
    int64_t *ends = tw_store_at(&builder->rows, ENDS, 1 + self->first_row);

    memcpy(tw_store_at(&builder->entries, VALUES, self->first_entry), self->values,
           (size_t)self->count * sizeof(double));
    memcpy(tw_store_at(&builder->entries, INDICES, self->first_entry), self->indices,
           (size_t)self->count * sizeof(int32_t));
    for (int64_t i = 0; i < self->piece->count; i++)
        ends[i] += self->first_entry;
}

static tw_status check_worker(const worker *self, const char *file, tw_error *err)
{
    TW_CHECK(tw_buffer_check(&self->storage, err));
    TW_CHECK(tw_buffer_check(&self->sorted, err));
    if (!self->cause)
        return TW_OK;
    return TW_FAIL(err, TW_ERROR_DATA, "%s line %" PRId64 ": '%.*s' %s", file,
                   tw_piece_line_at(self->piece, self->word.bytes - self->piece->text),
                   (int)tw_min((int64_t)self->word.length, 40), self->word.bytes, self->cause);
}

tw_status tw_libsvm_add(tw_libsvm *builder, const tw_records *records, double share, tw_error *err)
{
    tw_data *table = builder->table;
    TW_CHECK(
        tw_store_extend(&builder->rows, 1 + table->rows + tw_records_total(records), share, err));

    tw_records_mark_lines(records, table);
    for (int part = 0; part < records->count; part++) {
        builder->workers[part].piece = &records->pieces[part];
        builder->workers[part].first_row = table->rows;
        table->rows += records->pieces[part].count;
    }
    tw_parallel(records->count, read_piece, builder);

    int64_t entries = builder->entries.rows;
    for (int part = 0; part < records->count; part++) {
        worker *self = &builder->workers[part];
        TW_CHECK(check_worker(self, records->input->name, err));
        builder->largest = (int32_t)tw_max(builder->largest, self->largest);
        self->first_entry = entries;
        entries += self->count;
    }
    TW_CHECK(tw_store_extend(&builder->entries, entries, share, err));
    tw_parallel(records->count, place_piece, builder);
    return TW_OK;
}

/* Indices and starts share one type, so one of them is converted. */
static void unify_index_types(const tw_libsvm *builder, tw_sparse *x, tw_arena *arena)
{
    const int64_t entries = builder->entries.rows;
    const int64_t *wide_starts = tw_store_at(&builder->rows, ENDS, 0);
    const int32_t *narrow_indices = tw_store_at(&builder->entries, INDICES, 0);

    if (entries <= INT32_MAX) {
        int32_t *starts = TW_NEW(arena, int32_t, x->rows + 1);
        for (int64_t i = 0; starts && i <= x->rows; i++)
            starts[i] = (int32_t)wide_starts[i];
        x->index_type = TW_INT32;
        x->starts = starts;
        x->indices = narrow_indices;
    } else {
        int64_t *indices = TW_NEW(arena, int64_t, entries);
        for (int64_t i = 0; indices && i < entries; i++)
            indices[i] = narrow_indices[i];
        x->index_type = TW_INT64;
        x->starts = wide_starts;
        x->indices = indices;
    }
}

tw_status tw_libsvm_finish(tw_libsvm *builder, tw_error *err)
{
    tw_data *table = builder->table;

    TW_CHECK(tw_store_finish(&builder->rows, &table->arena, err));
    TW_CHECK(tw_store_finish(&builder->entries, &table->arena, err));
    table->libsvm = true;
    table->sparse = (tw_sparse){
        .values = tw_store_at(&builder->entries, VALUES, 0),
        .type = TW_FLOAT64,
        .rows = table->rows,
        .columns = builder->largest + 1,
    };
    unify_index_types(builder, &table->sparse, &table->arena);
    table->given[TW_TARGET] =
        (tw_column){.name = "label", .numbers = tw_store_at(&builder->rows, LABELS, 1)};
    return tw_arena_check(&table->arena, err);
}
